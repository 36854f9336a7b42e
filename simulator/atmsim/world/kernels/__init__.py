"""The compiled part of the world.

`flight.fly` moves every aircraft, one second at a time. It calls the `autopilot`, which turns
clearances into rates of turn, climb and acceleration, and `physics`, which adds the noise.
"""
