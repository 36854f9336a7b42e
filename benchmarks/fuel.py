"""Print the figures of the page on fuel: a recorded flight, every type, the step and the cost."""

import argparse
import gzip
import json

import numpy as np
import pandas as pd

import atmsim
import real_data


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


PARTS = {"flight": print_recorded_flight}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="print one part")
    only = parser.parse_args().only
    for name, part in PARTS.items():
        if only in (None, name):
            part()


if __name__ == "__main__":
    main()
