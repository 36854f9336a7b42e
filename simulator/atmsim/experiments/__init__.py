"""Train predictors on one part of the traffic, and score them on another."""
