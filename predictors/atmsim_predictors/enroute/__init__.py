"""Controllers that keep en-route traffic apart."""
