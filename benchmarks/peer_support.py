"""Shared by the drivers that run in the peers' own environments."""

import math
from pathlib import Path

CENTRE = (31.742, 118.862)


def moved(position, bearing_deg, distance_nm):
    """The latitude and longitude after a straight flight, on a flat earth."""
    latitude, longitude = position
    north_deg = distance_nm / 60 * math.cos(math.radians(bearing_deg))
    east_deg = distance_nm / 60 * math.sin(math.radians(bearing_deg))
    return latitude + north_deg, longitude + east_deg / math.cos(math.radians(latitude))


def started_bluesky():
    """Start BlueSky detached, at a 1 s step, and without its default plug-ins."""
    import bluesky as bs

    config = Path("bench.cfg").absolute()
    config.write_text(bs.resource("default.cfg").read_text().replace("['area', 'datafeed']", "[]"))
    bs.init(mode="sim", detached=True, workdir=config.parent, configfile=config)
    bs.stack.stack("DT 1", "OP")
    bs.sim.step()
    return bs
