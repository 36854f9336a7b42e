"""The simulated world: SimPy carries decisions, and kernels fly aircraft between them."""
