"""Fit a twin to an airport's recorded arrivals, and fly recorded entries in any scenario.

A twin is an ordinary scenario whose traffic behaves as that of a real airport. `survey` reads what
the data shows directly, `twin` fits the rest, and `parameters` writes the result as a scenario.
Throughout, an arrival's flight time runs from its entry into the terminal area to its landing.
"""
