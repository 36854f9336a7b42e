"""Fit a scenario to an airport's recorded arrivals, and fly real entries in any scenario."""
