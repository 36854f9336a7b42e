"""Predictors of entry into the protection zone."""
