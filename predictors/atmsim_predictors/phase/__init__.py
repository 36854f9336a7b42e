"""Predictors of the phase of flight."""
