"""The suite: fixed, versioned cases on which predictors and controllers are compared."""
