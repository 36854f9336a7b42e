"""Aircraft, their autopilots, weather and demand. The world obeys clearances, and gives none.

`atmsim.world.world.World` is the way in.
"""
