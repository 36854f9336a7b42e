"""The built-in predictors. They are ordinary plug-ins, found through entry points."""
