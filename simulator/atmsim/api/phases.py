"""The phases of flight."""

PHASES = ("ground", "takeoff", "climb", "cruise", "descent", "landing")
SCORED_PHASES = PHASES[1:]
