"""BlueSky's MVP on one list. Usage: peer_resolution.py LIST.csv LOOKAHEAD_S exact|noisy.

It prints JSON. The zone is 5.25 NM, and it resolves to 1.05 times that, by heading and speed.
"""

import contextlib
import json
import sys
import time

import numpy as np

from peer_support import started_bluesky
from resolution_lists import NM_PER_DEG, read_list
from resolution_score import Score

NM = 1852.0
FT = 0.3048
KT = NM / 3600
NOISE_M = 100.0  # For each axis, drawn anew at each sweep.
NOISE_MPS = 2.0
SWEEP_S = 4


class View:
    """An object of BlueSky's with some fields replaced."""

    def __init__(self, real, **fields):
        self.__dict__.update(fields, _real=real)

    def __getattr__(self, name):
        return getattr(self._real, name)


class Observer:
    """Does two things that BlueSky 1.1.1 cannot do by a setting.

    Its resolvers cap a ground speed with limits in calibrated airspeed, so that at cruise any
    conflict brakes the aircraft: this gives them true airspeeds. And `NOISE ON` never reaches its
    detector: this adds the errors, which are the same for every observer.
    """

    def __init__(self, bs, is_noisy):
        self._bs = bs
        self._is_noisy = is_noisy
        self._generator = np.random.default_rng(1)
        self._errors = {}
        self._sweep = -1
        self._seen = bs.traf
        self._detector = bs.traf.cd
        self._resolver = bs.traf.cr
        bs.traf.__dict__["cd"] = View(self._detector, update=self._detect)
        bs.traf.__dict__["cr"] = View(self._resolver, update=self._resolve)

    def _detect(self, *_):
        from bluesky.tools.aero import vcas2tas, vmach2tas

        traffic = self._bs.traf
        limits = traffic.perf
        slowest = vcas2tas(limits.vmin, traffic.alt)
        fastest = np.minimum(vcas2tas(limits.vmax, traffic.alt), vmach2tas(limits.mmo, traffic.alt))
        reported = self._reports(traffic) if self._is_noisy else {}
        self._seen = View(traffic, perf=View(limits, vmin=slowest, vmax=fastest), **reported)
        self._detector.update(self._seen, self._seen)

    def _resolve(self, *_):
        self._resolver.update(self._detector, self._seen, self._seen)

    def _reports(self, traffic):
        if self._sweep != self._bs.sim.simt // SWEEP_S:
            self._sweep = self._bs.sim.simt // SWEEP_S
            self._errors.clear()
        for name in traffic.id:
            if name not in self._errors:
                self._errors[name] = self._generator.normal(size=4)
        errors = np.array([self._errors[name] for name in traffic.id]).T
        east_mps = traffic.gseast + NOISE_MPS * errors[2]
        north_mps = traffic.gsnorth + NOISE_MPS * errors[3]
        noise_deg = NOISE_M / NM / NM_PER_DEG
        return {
            "lat": traffic.lat + noise_deg * errors[0],
            "lon": traffic.lon + noise_deg * errors[1] / traffic.coslat,
            "gseast": east_mps,
            "gsnorth": north_mps,
            "gs": np.hypot(east_mps, north_mps),
            "trk": np.degrees(np.arctan2(east_mps, north_mps)) % 360,
        }


def enter(traffic, flights, row):
    from bluesky.tools.aero import vtas2cas

    name = flights.id[row]
    altitude_m = flights.alt_ft[row] * FT
    cas_mps = float(vtas2cas(flights.tas_kt[row] * KT, altitude_m))
    place = (flights.lat[row], flights.lon[row])
    traffic.cre(name, "A320", *place, flights.heading_deg[row], altitude_m, cas_mps)
    route = traffic.ap.route[-1]
    index = traffic.ntraf - 1
    route.addwpt(index, name, route.wplatlon, flights.exit_lat[row], flights.exit_lon[row])
    route.direct(index, route.wpname[0])


def fly(flights, lookahead_s, is_noisy):
    bs = started_bluesky()
    traffic = bs.traf
    # Its default detector sees many conflicts from one side only.
    bs.stack.stack("PERF OPENAP", "CDMETHOD CSTATEBASED", "RESO MVP")
    bs.sim.step()
    bs.stack.stack(
        "ZONER 5.25", "ZONEDH 1000", f"DTLOOK {lookahead_s}", "RFACH 1.05", "RMETHH BOTH"
    )
    bs.sim.step()
    Observer(bs, is_noisy)
    score = Score(flights)
    rows = {name: row for row, name in enumerate(flights.id)}
    cpu_s = 0.0
    for time_s in range(int(flights.start_s.max()) + 1800):
        if score.is_done.all():
            break
        entering = np.flatnonzero(np.ceil(flights.start_s) == time_s)
        started_s = time.process_time()
        for row in entering:
            enter(traffic, flights, row)
        for index in np.flatnonzero(~traffic.swlnav.astype(bool)):  # It can give up in a detour.
            route = traffic.ap.route[index]
            route.direct(int(index), route.wpname[0])
        bs.sim.step()
        cpu_s += time.process_time() - started_s
        if traffic.ntraf:
            flying = np.array([rows[name] for name in traffic.id])
            for index in score.step(flying, traffic.lat, traffic.lon, traffic.alt / FT)[::-1]:
                traffic.delete(int(index))
    return score.result() | {"cpu_s": cpu_s}


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        result = fly(read_list(sys.argv[1]), float(sys.argv[2]), sys.argv[3] == "noisy")
    print(json.dumps(result))
