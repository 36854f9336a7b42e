"""Conflict resolution: `enroute.planner` and `enroute.mvp` beside BlueSky's MVP, on the same lists.

All fly on one level, by heading and speed, and learn of a flight when it enters. One scoring
(resolution_score.py) serves all three. CPU time is that of flying, without start-up and scoring.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from atmsim.control.hosting import HostedController
from atmsim.scenario import load_scenario
from atmsim.simulation.traffic import Traffic
from atmsim.units import FT, NM
from atmsim_predictors.enroute.mvp import ModifiedVoltagePotential
from atmsim_predictors.enroute.planner import Planner
from peers import peer_result
from resolution_lists import NM_PER_DEG, read_list, write_list
from resolution_score import Score

# For each case, the look-ahead at which BlueSky's MVP does best, with exact and with noisy reports.
LOOKAHEADS_S = {
    "sector10": {"exact": 300, "noisy": 120},
    "sector25": {"exact": 150, "noisy": 120},
    "sector50": {"exact": 90, "noisy": 90},
    "circle8": {"exact": 300, "noisy": 300},
    "circle16": {"exact": 300, "noisy": 150},
}
SCENARIOS = {"exact": "sector", "noisy": "sector-noisy"}
SLICE_S = 300


def scenario_of(flights, reports, seed=1):
    aircraft = [
        {
            "callsign": name,
            "start_s": flights.start_s[row],
            "east_nm": flights.lon[row] * NM_PER_DEG,
            "north_nm": flights.lat[row] * NM_PER_DEG,
            "exit_east_nm": flights.exit_lon[row] * NM_PER_DEG,
            "exit_north_nm": flights.exit_lat[row] * NM_PER_DEG,
            "level_ft": flights.alt_ft[row],
            "true_speed_kt": flights.tas_kt[row],
        }
        for row, name in enumerate(flights.id)
    ]
    overrides = {"free_flight.per_hour": 0, "free_flight.aircraft": aircraft, "seed": seed}
    return load_scenario(SCENARIOS[reports], overrides).scenario


def fly(scenario, controller):
    """The truth of each second, the count of clearances, and the CPU seconds."""
    hosted = HostedController("controller", controller)
    traffic = Traffic(scenario, plug_ins=[hosted])
    world = traffic.world
    traffic.run_until(world.clock.start_s)
    parts = []
    cpu_s = 0.0
    while traffic.unfinished:
        started_s = time.process_time()
        traffic.run_until(world.time_s + SLICE_S)
        cpu_s += time.process_time() - started_s
        parts.append(world.take_history()[0].copy())
    if hosted.error or any(hosted.builder.rejected.values()):
        raise SystemExit(f"the controller failed: {hosted.error or hosted.builder.rejected}")
    truth = pd.DataFrame(np.concatenate(parts))
    rows = {each.callsign: row for row, each in enumerate(scenario.free_flight.aircraft)}
    truth["row"] = np.array([rows[name] for name in world.demand.callsigns])[truth["flight"]]
    return truth, hosted.builder.known["clearance_count"].sum(), cpu_s


def score_of(flights, truth):
    """A flight's truth stops just before its exit, so it is carried on for the last moment."""
    by_flight = truth.groupby("row")
    last = by_flight.tail(1)
    parts = [truth[by_flight.cumcount() > 0]]
    for seconds in (1, 2):
        x_m = last["x_m"] + seconds * last["east_mps"]
        y_m = last["y_m"] + seconds * last["north_mps"]
        parts.append(last.assign(time_s=last["time_s"] + seconds, x_m=x_m, y_m=y_m))
    states = pd.concat(parts).sort_values("time_s")
    rows = states["row"].to_numpy()
    positions = states[["y_m", "x_m", "z_m"]].to_numpy() / [NM * NM_PER_DEG, NM * NM_PER_DEG, FT]
    score = Score(flights)
    for second in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(states["time_s"])) + 1):
        flying = second[~score.is_done[rows[second]]]
        score.step(rows[flying], *positions[flying].T)
    return score.result()


def our_result(flights, scenario, controller):
    truth, clearances, cpu_s = fly(scenario, controller)
    return score_of(flights, truth) | {"clearances": clearances / len(flights.id), "cpu_s": cpu_s}


def warm_up(folder):
    """Compile or load the kernels, which is start-up."""
    write_list("circle2", 1, folder / "warm-up.csv")
    for reports in SCENARIOS:
        scenario = scenario_of(read_list(folder / "warm-up.csv"), reports)
        fly(scenario, ModifiedVoltagePotential())
        fly(scenario, Planner())


def compare(path, reports, lookahead_s, has_peer):
    """Each resolver's result on one list. The last is the planner with `make_up_time` off."""
    flights = read_list(path)
    scenario = scenario_of(flights, reports)
    results = {}
    if has_peer:
        arguments = (path.resolve(), lookahead_s, reports)
        results["BlueSky MVP"] = peer_result("bluesky", "peer_resolution.py", *arguments)
    baseline = ModifiedVoltagePotential(lookahead_s=lookahead_s)
    results["enroute.mvp"] = our_result(flights, scenario, baseline)
    results["enroute.planner"] = our_result(flights, scenario, Planner())
    results["no time made up"] = our_result(flights, scenario, Planner(make_up_time=False))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(LOOKAHEADS_S), help="sectorD or circleN")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--lists", type=Path, help="a folder with a traffic_CASE.csv for each case")
    source.add_argument("--seed", type=int, default=1, help="of the lists that are drawn")
    parser.add_argument("--lookahead", type=float, help="of both MVPs; by default BlueSky's best")
    parser.add_argument("--no-peer", action="store_true", help="leave BlueSky out")
    options = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as work:
        warm_up(Path(work))
        for case in options.cases:
            path = (options.lists or Path(work)) / f"traffic_{case}.csv"
            if not options.lists:
                write_list(case, options.seed, path)
            for reports in SCENARIOS:
                lookahead_s = options.lookahead or LOOKAHEADS_S.get(case, {}).get(reports, 150)
                for name, result in compare(
                    path, reports, lookahead_s, not options.no_peer
                ).items():
                    results[reports, case, name] = result
    table = pd.DataFrame.from_dict(results, orient="index").sort_index(
        level=0, sort_remaining=False
    )
    print(table.to_string(float_format="{:.3f}".format, na_rep=""))
    print("\nCPU seconds in all\n" + table["cpu_s"].groupby(level=2).sum().round(2).to_string())


if __name__ == "__main__":
    main()
