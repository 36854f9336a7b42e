"""One run: the world and its controllers in a SimPy loop, and the tables that come of it."""
