"""The jobs that the commands do, as Python functions. `atmsim` itself offers each by name."""
