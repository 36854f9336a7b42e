"""The built-in controllers of the landing sequence."""
