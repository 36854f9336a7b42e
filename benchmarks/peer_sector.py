"""A peer's side of the 1,000-aircraft sector. Usage: peer_sector.py bluesky|minisky. Prints JSON.

One aircraft in 400 square NM flies six legs of 25 NM that turn and change level. BlueSky only moves
them; MiniSky also looks 300 s ahead for conflicts, each second.
"""

import contextlib
import json
import math
import random
import sys
import time

from peer_support import CENTRE, moved, started_bluesky

AIRCRAFT = 1000
SECONDS = 600
CAS_MPS = 280 * 1852 / 3600
FLIGHT_LEVEL_M = 30.48


def flights():
    """Each flight's name, start, heading, level and route."""
    generator = random.Random(1)
    half_side_nm = 10 * math.sqrt(AIRCRAFT)
    for number in range(AIRCRAFT):
        start = CENTRE
        for bearing in (0, 90):
            start = moved(start, bearing, generator.uniform(-half_side_nm, half_side_nm))
        heading = generator.uniform(0, 360)
        first_level = generator.randrange(200, 341, 10)
        route = []
        place = start
        course = heading
        level = first_level
        for _ in range(6):
            place = moved(place, course, 25)
            level = min(350, max(150, level + generator.choice((-20, 0, 20))))
            route.append((*place, level * FLIGHT_LEVEL_M))
            course += generator.uniform(-40, 40)
        yield f"AC{number:05d}", start, heading, first_level * FLIGHT_LEVEL_M, route


def bluesky():
    bs = started_bluesky()
    for index, (name, start, heading, level_m, route) in enumerate(flights()):
        bs.traf.cre(name, "A320", *start, heading, level_m, CAS_MPS)
        plan = bs.traf.ap.route[index]
        for point in route:
            plan.addwpt(index, name, plan.wplatlon, *point, CAS_MPS)
        bs.stack.stack(f"LNAV {name} ON", f"VNAV {name} ON")
    bs.stack.stack("CDMETHOD OFF")
    return bs.sim.step


def minisky():
    from minisky import CoordinateWaypoint, MiniSky, MiniSkyConfig, NavData
    from minisky.types import CasMps, StdPressureAltM

    sky = MiniSky(MiniSkyConfig(asas_pzr=5, asas_pzh=2000, asas_dtlookahead=300), navdata=NavData())
    sky.simulation.simdt = 1.0
    for index, (name, start, heading, level_m, route) in enumerate(flights()):
        sky.traffic.cre(name, "A320", *start, heading, StdPressureAltM(level_m), CasMps(CAS_MPS))
        for *place, altitude_m in route:
            point = CoordinateWaypoint(*place), StdPressureAltM(altitude_m), CasMps(CAS_MPS)
            sky.route_commands.append_waypoint(index, *point)
        for mode in ("LNAV", "VNAV"):
            sky.commands.stack(f"{mode} {name} ON")
    for line in ("ASAS ON", "NOISE OFF", "OP"):
        sky.commands.stack(line)
    return sky.simulation.step


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        step = {"bluesky": bluesky, "minisky": minisky}[sys.argv[1]]()
        step()
        started_s = time.process_time()
        for _ in range(SECONDS):
            step()
    cpu_s = time.process_time() - started_s
    print(json.dumps({"cpu_s": cpu_s, "aircraft_seconds": AIRCRAFT * SECONDS}))
