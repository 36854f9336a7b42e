"""Predictors of the time until landing."""
