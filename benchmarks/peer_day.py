"""BlueSky's side of the terminal day: Nanjing-like arrivals, motion only. Prints one JSON line.

It runs in BlueSky's own environment. Flights enter at random times on four routes, with no
sequencing, and are deleted at the threshold.
"""

import contextlib
import json
import random
import sys
import time

from peer_support import CENTRE, moved, started_bluesky

FLIGHTS_A_DAY = 350
# Bearing and NM from the airport, ft, kt.
ENTRIES = [
    [(350, 58, 16000, 280), (320, 35, 11000, 250), (265, 17, 5000, 210)],
    [(70, 45, 16000, 280), (110, 17, 11000, 250), (215, 17, 5000, 210)],
    [(160, 58, 16000, 280), (175, 35, 11000, 250), (215, 17, 5000, 210)],
    [(260, 70, 16000, 280), (255, 42, 11000, 250), (245, 20, 5000, 210)],
]
FINAL = [(240, 12, 3000, 180), (240, 5, 1600, 160), (240, 0, 50, 140)]


def place(bearing_deg, distance_nm):
    latitude, longitude = moved(CENTRE, bearing_deg, distance_nm)
    return f"{latitude:.6f} {longitude:.6f}"


def create(bs, number):
    route = ENTRIES[number % len(ENTRIES)] + FINAL
    bearing, distance, feet, knots = route[0]
    name = f"F{number:04d}"
    bs.stack.stack(
        f"CRE {name} A320 {place(bearing, distance)} {(bearing + 180) % 360} {feet} {knots}"
    )
    for bearing, distance, feet, knots in route[1:]:
        bs.stack.stack(f"ADDWPT {name} {place(bearing, distance)} {feet} {knots}")
    bs.stack.stack(f"LNAV {name} ON", f"VNAV {name} ON")


def fly(hours):
    bs = started_bluesky()
    generator = random.Random(1)
    entries_s = sorted(
        generator.uniform(0, hours * 3600) for _ in range(round(FLIGHTS_A_DAY * hours / 24))
    )
    created = landed = now_s = aircraft_seconds = 0
    started_s = time.process_time()
    while landed < len(entries_s):
        while created < len(entries_s) and entries_s[created] <= now_s:
            create(bs, created)
            created += 1
        bs.sim.step()
        now_s += 1
        aircraft_seconds += bs.traf.ntraf
        if not bs.traf.swlnav.all():  # Lateral navigation ends at the last waypoint.
            for index in (~bs.traf.swlnav).nonzero()[0]:
                bs.stack.stack(f"DEL {bs.traf.id[index]}")
                landed += 1
    return {"cpu_s": time.process_time() - started_s, "aircraft_seconds": aircraft_seconds}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = fly(float(sys.argv[1]))
    print(json.dumps(result))
