"""The cleaning that recorded and simulated reports go through before any question sees them.

It goes by the past alone, and gives the same result whether reports come at once or in pieces.
"""
