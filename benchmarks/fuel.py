"""Print the figures of the page on fuel: a recorded flight, every type, the step and the cost."""

import argparse
import contextlib
import gzip
import json
import tempfile
import time
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl

import atmsim
import real_data
from atmsim.api.airspeeds import true_airspeed_mps
from atmsim.fuel.flow import air_density
from atmsim.fuel.models import cruise_condition, fuel_model, has_fitted_curve, published_cruise_kg_s
from atmsim.scenario import load_scenario
from atmsim.scenario.known_types import known_types
from atmsim.simulation.fuel_meter import STEP_S, FuelMeter
from atmsim.simulation.traffic import Traffic
from atmsim.units import FT, HOUR, KT, G
from timing import cpu_seconds


def recorded_flight(path):
    """The columns of a flight recording, in the layout of the traffic library's A320 sample."""
    with gzip.open(path) as file:
        flight = pd.DataFrame(json.load(file)).sort_values("timestamp")
    flight["time_s"] = (flight["timestamp"] - flight["timestamp"].iloc[0]) / 1000
    return flight


def recorded_errors(flight, **inputs):
    """By part of the flight: the recorded fuel, the estimate, and its error in per cent."""
    estimate = atmsim.estimate_fuel(
        "A320", flight["time_s"], flight["altitude"], track_deg=flight["track"], **inputs
    )
    is_low = flight["altitude"] < 10_000
    is_after_top = flight["time_s"] > flight["time_s"][flight["altitude"].idxmax()]
    parts = {
        "whole flight": np.full(len(flight), True),
        "departure below 10,000 ft": is_low & ~is_after_top,
        "above 10,000 ft": ~is_low,
        "arrival below 10,000 ft": is_low & is_after_top,
    }
    hours = np.gradient(flight["time_s"]) / 3600
    flows = {"recorded kg": flight["fuelflow"].to_numpy(), "estimate kg": estimate.flow_kg_h}
    table = pd.DataFrame(
        {
            column: {name: (flow * hours)[is_in].sum() for name, is_in in parts.items()}
            for column, flow in flows.items()
        }
    )
    table["error %"] = 100 * (table["estimate kg"] / table["recorded kg"] - 1)
    return table


def print_recorded_flight():
    flight = recorded_flight(real_data.path("a320"))
    cases = {
        "recorded mass and airspeed": {"cas_kt": flight["CAS"], "mass_kg": flight["weight"]},
        "recorded mass, ground speed": {
            "groundspeed_kt": flight["groundspeed"],
            "mass_kg": flight["weight"],
        },
        "assumed mass, ground speed": {"groundspeed_kt": flight["groundspeed"]},
    }
    for name, inputs in cases.items():
        print(f"\nThe recorded A320: {name}")
        print(recorded_errors(flight, **inputs).round(1).to_string())


def type_figures(typecode):
    """A type's cruise, hold, and flown parts of ICAO's cycle, beside the published figures."""
    model = fuel_model(typecode)[0]
    mass_kg, tas_mps, altitude_m = cruise_condition(typecode)
    landing_kg = model["landing_mass_kg"]
    final_kt = model["approach_mps"] / KT

    def flown(times_s, altitudes_ft, mass_kg, **speed):
        return atmsim.estimate_fuel(typecode, times_s, altitudes_ft, mass_kg=mass_kg, **speed)

    cruise = flown([0, 60], altitude_m / FT, mass_kg, tas_kt=tas_mps / KT)
    hold = flown([0, 60], 1500, landing_kg, cas_kt=1.55 * final_kt)
    # Both go between the ground and 3,000 ft in the times of ICAO's cycle.
    approach = flown(
        [0, 80, 240], [3000, 2000, 0], landing_kg, cas_kt=final_kt * np.array([1.3, 1, 1])
    )
    climb = flown([0, 132], [0, 3000], mass_kg, cas_kt=final_kt * np.array([1.15, 1.8]))
    _, approach_kg_s, climb_kg_s, _ = model["certified_kg_s"]
    return {
        "figure": "checks" if has_fitted_curve(typecode) else "sets",
        "cruise kg/h": cruise.flow_kg_h[0],
        "of published": cruise.flow_kg_h[0] / HOUR / published_cruise_kg_s(typecode),
        "hold kg/h": hold.flow_kg_h[0],
        "of cruise": hold.flow_kg_h[0] / cruise.flow_kg_h[0],
        "approach kg": approach.fuel_kg,
        "of ICAO's approach": approach.fuel_kg / (240 * approach_kg_s or np.nan),
        "climb kg": climb.fuel_kg,
        "of ICAO's climb": climb.fuel_kg / (132 * climb_kg_s or np.nan),
    }


def generic_jet_hold_kg_h(mass_kg, cas_kt):
    """The flow at 1,500 ft of EUROCONTROL's generic 68 t twin jet (J2M in pyBADA), by BADA 3."""
    tas_kt = float(true_airspeed_mps(cas_kt * KT, 1500 * FT)) / KT
    force_n = 0.5 * air_density(1500 * FT) * (tas_kt * KT) ** 2 * 91.09
    drag_kn = (0.025953 * force_n + 0.044644 * (mass_kg * G) ** 2 / force_n) / 1000
    return 60 * drag_kn * 0.7595 * (1 + tas_kt / 989.32) * 0.97905


def print_types():
    table = pd.DataFrame([type_figures(name) for name in known_types()], known_types())
    print("\nEvery type. A published cruise either sets a type's model, or only checks it")
    print(table.to_string(float_format=lambda x: f"{x:.2f}" if x < 5 else f"{x:.0f}"))
    print(table.filter(like="of ").quantile([0, 0.1, 0.5, 0.9, 1]).round(2).to_string())
    model = fuel_model("B734")[0]
    generic = generic_jet_hold_kg_h(model["landing_mass_kg"], 1.55 * model["approach_mps"] / KT)
    own = table["hold kg/h"]["B734"]
    print(f"A B734 holds at {own:.0f} kg/h, and BADA's generic jet of its mass at {generic:.0f}")


def print_step():
    """Meter the same day at two steps."""
    traffic = Traffic(load_scenario("eastflow").scenario)
    world = traffic.world
    meters = {step_s: FuelMeter(world, step_s) for step_s in (1, STEP_S)}
    while world.time_s < world.clock.end_s or traffic.unfinished:
        traffic.run_until(world.time_s + 3 * HOUR)
        truth, _, _ = world.take_history()
        for meter in meters.values():
            meter.update(truth)
    fuel = {
        step_s: meter.columns(np.zeros(len(world.flights)))["fuel_kg"]
        for step_s, meter in meters.items()
    }
    errors = 100 * (fuel[STEP_S] / fuel[1] - 1)
    kinds = [each.planned_route.kind if each.planned_route else "free" for each in world.flights]
    print(f"\nAn eastflow day: steps of {STEP_S} s against 1 s, in per cent of a flight's fuel")
    print(pd.Series(errors).groupby(kinds).agg(["count", "mean", "std"]).round(2).to_string())


def print_cost():
    """Time whole runs, and print the share of their CPU time that goes to fuel."""
    spent_s = []

    def timed(method):
        def call(*arguments):
            started_s = time.process_time()
            result = method(*arguments)
            spent_s.append(time.process_time() - started_s)
            return result

        return call

    methods = {name: timed(getattr(FuelMeter, name)) for name in ("__init__", "update", "columns")}
    print("\nThe CPU time of an eastflow day with no predictors, and only the table of flights")
    with mock.patch.multiple(FuelMeter, **methods):
        for name, seeds in {"the first of a process": [101], "later ones": range(102, 106)}.items():
            spent_s.clear()
            runs = [
                cpu_seconds("eastflow", predictors="none", tables="flights", seed=seed)
                for seed in seeds
            ]
            run_s = sum(seconds for seconds, _ in runs) / len(runs)
            fuel_s = sum(spent_s) / len(runs)
            print(f"{name}: {run_s:.2f} s, of which fuel {fuel_s:.3f} s, {fuel_s / run_s:.1%}")


def print_estimates():
    """Import the reports of simulated flights, and compare the estimates with their true fuel."""
    sensors = {"ADS-B": {}, "positions only": {"sensors.reports_velocity": False}}
    print("\nEstimates from the reports of simulated flights: error in per cent")
    for name, changes in sensors.items():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            flown = atmsim.run(
                "eastflow",
                overrides={"start": "2019-03-01T10:00+08:00", "duration_h": 6} | changes,
                predictors="none",
                tables="flights,reports",
                report=False,
                out="flown",
            ).flights
            types = flown.select("flight_id", "typecode")
            pl.read_parquet("flown/reports").join(types, "flight_id").write_parquet("sent.parquet")
            imported = atmsim.import_traffic("sent.parquet", out="imported").flights
            both = flown.join(imported.select("flight_id", estimate_kg="fuel_kg"), "flight_id")
        error = 100 * (pl.col("estimate_kg") / (pl.col("fuel_kg") - pl.col("wait_fuel_kg")) - 1)
        for kind, mean, sd in (
            both.group_by("kind").agg(mean=error.mean(), sd=error.std()).sort("kind").rows()
        ):
            print(f"{name}, {kind}: {mean:+.1f} ± {sd:.1f}")


PARTS = {
    "cost": print_cost,
    "step": print_step,
    "types": print_types,
    "estimates": print_estimates,
    "flight": print_recorded_flight,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="print one part")
    only = parser.parse_args().only
    for name, part in PARTS.items():
        if only in (None, name):
            part()


if __name__ == "__main__":
    main()
