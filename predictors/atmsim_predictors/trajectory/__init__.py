"""Predictors of future positions."""
