"""Figures and summaries as text, for both the command line and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

Cells = tuple[list[str], list[list[str]]]
"""A table's head and its rows."""


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    digits = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3 if abs(value) >= 0.1 else 4
    return f"{value:,.{digits}f}"


def interval(estimate: Mapping[str, Any]) -> str:
    return (
        ""
        if estimate["low"] is None
        else f"{number(estimate['low'])} to {number(estimate['high'])}"
    )


def extent(manifest: Mapping[str, Any]) -> str:
    scenario, runs = manifest["scenario"], len(manifest["runs"])
    origin = (
        f"recorded from {scenario['start']}" if "import" in manifest else f"seed {scenario['seed']}"
    )
    return f"{runs:,} runs of " * (runs > 1) + f"{round(scenario['duration_h'], 2):g} h, {origin}"


def traffic(manifest: Mapping[str, Any]) -> dict[str, str]:
    traffic, aircraft_seconds = manifest["traffic"], manifest["aircraft_seconds"]
    if "pairs" in traffic:
        shares = {"conflicts": traffic["conflict_share"], "borderline": traffic["borderline_share"]}
        known = (
            f"{100 * share:.1f} % {name}" for name, share in shares.items() if share is not None
        )
        return {"Encounters": "; ".join([f"{traffic['pairs']:,} pairs", *known])}

    def minutes(name: str) -> str:
        return "-" if traffic[name] is None else f"{traffic[name] / 60:.1f} min"

    flights = [
        f"{traffic[kind]:,} {kind}"
        for kind in ("arrivals", "departures", "enroute")
        if traffic[kind]
    ]
    counts = ", ".join(flights) or f"{traffic.get('flights') or 'no':} flights"
    rows = {"Traffic": f"{counts}; {aircraft_seconds:,} aircraft-seconds"}
    if "whole_arrivals" in traffic:
        if traffic["whole_arrivals"]:
            rows["Approach time"] = (
                f"median {traffic['approach_median_s']:,.0f} s, of the "
                f"{traffic['whole_arrivals']:,} arrivals that are seen from entry to landing"
            )
        return rows
    if traffic["arrivals"]:
        rows |= {
            "Approach time": f"mean {minutes('approach_mean_s')}, "
            f"standard deviation {minutes('approach_sd_s')}",
            "Delay inside": f"mean {minutes('delay_mean_s')}, longest {minutes('delay_max_s')}; "
            f"held: {traffic['held']:,}; go-arounds: {traffic['go_arounds']:,}",
            "Wait outside": f"mean {minutes('outside_wait_mean_s')}, "
            f"longest {minutes('outside_wait_max_s')}",
        }
    if traffic["runway_wait_mean_s"] is not None:
        rows["Wait for take-off"] = f"mean {minutes('runway_wait_mean_s')}"
    pairs = len(traffic["separation_losses"])
    controlled = traffic.get("controlled_separation_losses")
    if controlled is not None:
        rows["Losses of separation"] = (
            f"{pairs:,} pairs: {controlled:,} of controlled flights, "
            f"{pairs - controlled:,} with a free flight"
        )
    elif traffic["arrivals"] or traffic["departures"]:  # Stored by 0.1.0.
        rows["Losses of separation"] = f"{pairs:,} pairs of controlled flights; others not counted"
    return rows


def remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    """What was skipped, what failed, and whether a paper's gains appear."""
    for reason in scores.get("skipped", {}).values():
        yield f"Skipped {reason}"
    for record in scores.get("scores", ()):
        if record["error"]:
            yield f"FAILED {record['predictor']}: {record['error']}"
    for gain in scores.get("gains", ()):
        side = "below" if gain["measured"] >= 0 else "above"
        verdict = "appears" if gain["measured"] >= gain["published"] else "does not appear"
        yield (
            f"{gain['case']}: {gain['metric']} of {gain['predictor']} is "
            f"{100 * abs(gain['measured']):.0f} % {side} that of {gain['over']}, so the paper's "
            f"gain of {100 * gain['published']:.0f} % {verdict}"
        )


def study_tables(scores: Mapping[str, Any]) -> dict[str, Cells]:
    cases: dict[str, dict[str, dict[str, float | None]]] = {}
    for row in scores["comparison"]:
        title = row["case"] + " (leaky: the test shares flights with the training)" * row["leaky"]
        columns = cases.setdefault(title, {})
        columns.setdefault(row["predictor"], {})[row["metric"]] = row["value"]
        if row["published"] is not None:
            columns.setdefault(f"{row['predictor']}\nin the paper", {})[row["metric"]] = row[
                "published"
            ]
    return {title: by_column(columns) for title, columns in cases.items()}


def by_column(columns: Mapping[str, Mapping[str, float | None]]) -> Cells:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    return ["", *columns], [
        [name, *(number(each.get(name)) for each in columns.values())] for name in names
    ]
