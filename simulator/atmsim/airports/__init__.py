"""Made-up airports: a plausible scenario for real runways, or for runways drawn at random.

Everything here gives plain data, as a scenario file holds it. Places are complex numbers, metres
north + i metres east in the airport's frame, so that the angle of one is its bearing.
"""
