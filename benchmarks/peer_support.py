"""Shared by the drivers that run in the peers' own environments."""

import math
from pathlib import Path

CENTRE = (31.742, 118.862)


def moved(place, bearing_deg, distance_nm):
    """On a flat earth, which is good enough to lay out routes."""
    north, east = (distance_nm / 60 * f(math.radians(bearing_deg)) for f in (math.cos, math.sin))
    return place[0] + north, place[1] + east / math.cos(math.radians(place[0]))


def started_bluesky():
    """Detached, at a 1 s step, and without its default plug-ins."""
    import bluesky as bs

    config = Path("bench.cfg").absolute()
    config.write_text(bs.resource("default.cfg").read_text().replace("['area', 'datafeed']", "[]"))
    bs.init(mode="sim", detached=True, workdir=config.parent, configfile=config)
    bs.stack.stack("DT 1", "OP")
    bs.sim.step()
    return bs
