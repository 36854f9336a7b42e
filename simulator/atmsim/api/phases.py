"""The phases of flight. A question whose true phase is `ground` is not scored.

>>> SCORED_PHASES
('takeoff', 'climb', 'cruise', 'descent', 'landing')
"""

PHASES = ("ground", "takeoff", "climb", "cruise", "descent", "landing")
SCORED_PHASES = PHASES[1:]
