"""Score the conflict detectors on unseen traffic, for docs/explanation/conflicts.md."""

import tempfile

import pandas as pd

import atmsim

SEED = 2027  # No setting was chosen on this seed.
PAIR_METRICS = ["accuracy", "accuracy_ceiling", "brier", "brier_floor", "zone_entry_rate"]
TRAFFIC_METRICS = [
    "brier@free",
    "constant_brier@free",
    "brier@controlled",
    "constant_brier@controlled",
    "average_precision",
    "unwarned_entry_rate",
    "false_alerts_per_flight_hour",
    "warning_time_s",
    "unasked_entry_rate",
]
RAW = "{name: conflict.stacking, label: raw, params: {features: raw}}"
ON_PAIRS = f"[conflict.stacking, conflict.analytic, {RAW}]"
ON_TRAFFIC = (
    "[conflict.cpa, conflict.analytic, conflict.monte-carlo, conflict.stacking, conflict.boosted]"
)


def scores(scenario, metrics, overrides):
    with tempfile.TemporaryDirectory() as folder:
        result = atmsim.run(scenario, out=folder, seed=SEED, overrides=overrides, tables="none")
    rows = {
        each["predictor"]: [each["metrics"][name]["value"] for name in metrics] + [each["answered"]]
        for each in result.records
    }
    return pd.DataFrame(rows, [*metrics, "questions"]).T


if __name__ == "__main__":
    pairs = {
        (sampler, kind): scores(
            f"encounters-{kind}",
            PAIR_METRICS,
            {"encounters.sampler": sampler, "predictors": ON_PAIRS},
        )
        for sampler in ("aimed", "mixed")
        for kind in ("straight", "turning")
    }
    traffic = {
        name: scores(name, TRAFFIC_METRICS, {"predictors": ON_TRAFFIC} | changes)
        for name, changes in {"freeflight": {}, "eastflow": {"training.runs": 1}}.items()
    }
    for tables in (pairs, traffic):
        print(pd.concat(tables).round(4).to_string())
