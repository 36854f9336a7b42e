"""Figures and summaries as text, for both the command line and the report."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from atmsim.units import HOUR, MINUTE

Cells = tuple[list[str], list[list[str]]]
"""A table's head and its rows."""

_DECIMALS_FROM = ((100, 0), (10, 1), (0.1, 3), (0, 4))


def number(value: float | None) -> str:
    """A score, to three or four significant digits.

    >>> number(1234.5), number(0.04567), number(None)
    ('1,234', '0.0457', '-')
    """
    if value is None:
        return "-"
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    decimals = next((count for least, count in _DECIMALS_FROM if abs(value) >= least), 0)
    return f"{value:,.{decimals}f}"


def percent(share: float | None, digits: int = 0) -> str:
    return "-" if share is None else f"{100 * share:z.{digits}f} %"


def share_text(share: float) -> str:
    """A share that opens a sentence, and is above 0 however small it is."""
    return "Under 0.1 %" if share < 0.001 else percent(share, digits=1)


def microseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e6:,.1f} us"


def interval(estimate: Mapping[str, Any]) -> str:
    if estimate["low"] is None:
        return ""
    return f"{number(estimate['low'])} to {number(estimate['high'])}"


def duration(seconds: float) -> str:
    """In minutes, or in hours from one on.

    >>> duration(1200), duration(88_000)
    ('20 min', '24.4 h')
    """
    if seconds < HOUR:
        return f"{round(seconds / MINUTE, 1):g} min"
    return f"{round(seconds / HOUR, 1):g} h"


def extent(manifest: Mapping[str, Any]) -> str:
    """How much traffic a dataset covers, and where that comes from."""
    scenario = manifest["scenario"]
    runs = manifest["runs"]
    planned = duration(scenario["duration_h"] * HOUR)
    if "import" in manifest:
        return f"{planned}, recorded from {scenario['start']}"
    parts = [f"{len(runs):,} runs"] if len(runs) > 1 else []
    if _has_demand_over_time(scenario):
        parts.append(f"{planned} of demand")
    flown_s = [run["flown_s"] for run in runs if run.get("flown_s")]
    if flown_s:
        parts.append(f"{duration(fmean(flown_s))} flown")
    parts.append(f"seed {scenario['seed']}")
    return ", ".join(parts)


def _has_demand_over_time(scenario: Mapping[str, Any]) -> bool:
    """Whether flights keep coming for the scenario's duration, and are not all there at first."""
    if scenario.get("random_airport"):
        return True
    free = scenario["free_flight"]
    if free and (free["per_hour"] or free["encounters_per_hour"]):
        return True
    return bool(scenario["demand"]["flows"] or scenario["demand"]["flights"])


def traffic(manifest: Mapping[str, Any]) -> dict[str, str]:
    """A dataset's traffic in a few lines, each under its own title."""
    summary = manifest["traffic"]
    if "pairs" in summary:
        return {"Encounters": _encounters(summary)}
    kinds = ("arrivals", "departures", "enroute")
    counts = ", ".join(f"{summary[kind]:,} {kind}" for kind in kinds if summary[kind])
    counts = counts or f"{summary.get('flights') or 'no'} flights"
    lines = {"Traffic": f"{counts}; {manifest['aircraft_seconds']:,} aircraft-seconds"}
    if "airports" in summary:
        return lines | {name: _airport_line(own) for name, own in summary["airports"].items()}
    if "whole_arrivals" in summary:
        return lines | _recorded_lines(summary)
    lines |= _simulated_lines(summary)
    if summary.get("fuel_kg"):  # A dataset of an earlier version has none.
        lines["Fuel"] = f"{summary['fuel_kg'] / 1000:,.1f} t; CO2 {summary['co2_kg'] / 1000:,.1f} t"
    if "control" in manifest:
        lines |= _control_lines(manifest["control"])
    return lines


def with_interval(estimate: Mapping[str, Any], form: str, scale: float = 1, unit: str = "") -> str:
    """A score and its 95 % interval.

    >>> with_interval({"value": 0.012, "low": 0.01, "high": 0.015}, ".1f", 100, " %")
    '1.2 % (1.0 to 1.5)'
    """
    if estimate["value"] is None:
        return "-"
    text = f"{scale * estimate['value']:z{form}}{unit}"
    if estimate["low"] is None:
        return text
    return f"{text} ({scale * estimate['low']:z{form}} to {scale * estimate['high']:z{form}})"


def control_cells(metrics: Mapping[str, Any]) -> dict[str, str]:
    """The scores of a run under control, by their titles."""
    cells = {"losses": with_interval(metrics["separation_losses"], ",.0f")}
    if "needless_clearances" in metrics:
        cells["needless clearances"] = with_interval(metrics["needless_clearances"], ",.0f")
    return cells | {
        "clearances a flight": with_interval(metrics["clearances_per_flight"], ",.2f"),
        "extra time": with_interval(metrics["extra_time_share"], ".2f", 100, " %"),
        "extra distance": with_interval(metrics["extra_distance_share"], ".2f", 100, " %"),
    }


def _control_lines(control: Mapping[str, Any]) -> dict[str, str]:
    """Its line of losses takes the place of the usual one."""
    lines = {}
    for record in control["controllers"]:
        if "new_orders" in record:
            text = f"{record['new_orders']:,} new orders"
        else:
            text = f"{record['clearances']:,} clearances"
        reasons = [f"{count:,} {why}" for why, count in record["rejected"].items() if count]
        lines[record["controller"]] = f"{text}; rejected: {', '.join(reasons) or 'none'}"
    if "metrics" not in control:
        return lines
    cells = control_cells(control["metrics"])
    losses = f"{cells['losses']} pairs; brackets hold 95 % intervals"
    lines = {"Losses of separation": losses} | lines
    lines["Clearances a flight"] = (
        f"{cells['clearances a flight']}, of {control['flights']:,} flights"
    )
    lines["Extra time"] = f"{cells['extra time']}; extra distance {cells['extra distance']}"
    return lines


def detector_tables(scores: Mapping[str, Any]) -> dict[str, Cells]:
    """The ranking of `bench --controller` under its title, if there is one."""
    rows = []
    for row in scores.get("detectors", ()):
        cells = control_cells(row["metrics"])
        del cells["extra distance"]  # It is nearly the extra time, and the table is wide.
        name = f"{row['rank'] or ' '}  {row['detector']}"
        rows.append([name, *cells.values()])
    if not rows:
        return {}
    title = "The same runs under control, on each detector's alerts, with 95 % intervals"
    return {title: (["", *cells], rows)}


def _encounters(summary: Mapping[str, Any]) -> str:
    parts = [f"{summary['pairs']:,} pairs"]
    shares = {"conflicts": summary["conflict_share"], "borderline": summary["borderline_share"]}
    for name, share in shares.items():
        if share is not None:
            parts.append(f"{percent(share, digits=1)} {name}")
    return "; ".join(parts)


def _airport_line(summary: Mapping[str, Any]) -> str:
    counts = f"{summary['arrivals']:,} arrivals"
    if summary["departures"]:
        counts += f", {summary['departures']:,} departures"
    times = [f"{title.lower()}: {text}" for title, text in _recorded_lines(summary).items()]
    return "; ".join([counts, *times])


def _recorded_lines(summary: Mapping[str, Any]) -> dict[str, str]:
    if not summary["whole_arrivals"]:
        return {}
    return {
        "Approach time": f"median {summary['approach_median_s']:,.0f} s, of the "
        f"{summary['whole_arrivals']:,} arrivals that are seen from entry to landing"
    }


def _simulated_lines(summary: Mapping[str, Any]) -> dict[str, str]:
    def minutes(name: str) -> str:
        return "-" if summary[name] is None else f"{summary[name] / 60:.1f} min"

    lines = {}
    if summary["arrivals"]:
        lines["Approach time"] = (
            f"mean {minutes('approach_mean_s')}, standard deviation {minutes('approach_sd_s')}"
        )
        lines["Delay inside"] = (
            f"mean {minutes('delay_mean_s')}, longest {minutes('delay_max_s')}; "
            f"held: {summary['held']:,}; go-arounds: {summary['go_arounds']:,}"
        )
        lines["Wait outside"] = (
            f"mean {minutes('outside_wait_mean_s')}, longest {minutes('outside_wait_max_s')}"
        )
    if summary["runway_wait_mean_s"] is not None:
        lines["Wait for take-off"] = f"mean {minutes('runway_wait_mean_s')}"
    pairs = len(summary["separation_losses"])
    counted = "1 pair" if pairs == 1 else f"{pairs:,} pairs"
    controlled = summary.get("controlled_separation_losses")
    if controlled is not None:
        lines["Losses of separation"] = (
            f"{counted}: {controlled:,} of controlled flights, "
            f"{pairs - controlled:,} with a free flight"
        )
    elif summary["arrivals"] or summary["departures"]:  # Stored by 0.1.0.
        lines["Losses of separation"] = f"{counted} of controlled flights; others not counted"
    return lines


def failures(scores: Mapping[str, Any]) -> dict[str, str]:
    """The first error of each plug-in that failed, from `scores.json` or a manifest."""
    errors: dict[str, str] = {}
    for record in scores.get("control", {}).get("controllers", ()):
        errors |= record["errors"]
    for row in scores.get("detectors", ()):
        for label, error in row["errors"].items():
            errors.setdefault(label, f"flying with {row['detector']}, {error}")
    for row in scores.get("learning_curve", ()):
        if row["error"]:
            error = f"with --train-flights {row['train_flights']}, {row['error']}"
            errors.setdefault(row["predictor"], error)
    for record in scores.get("scores", ()):
        if record["error"]:
            errors[record["predictor"]] = record["error"]
    for row in scores.get("cases", ()):  # A manifest's cases have no errors.
        for label, error in row.get("errors", {}).items():
            errors.setdefault(label, f"in the case {row['case']}, {error}")
    return errors


def remarks(scores: Mapping[str, Any]) -> Iterator[str]:
    """General notes, what was skipped, what failed, and whether a paper's gains appear."""
    yield from scores.get("notes", ())
    for row in scores.get("detectors", ()):
        if row["rejected_clearances"]:
            count = row["rejected_clearances"]
            yield f"With {row['detector']}, {count:,} clearances were rejected."
    for reason in scores.get("skipped", {}).values():
        yield f"Skipped {reason}"
    for predictor, error in failures(scores).items():
        yield f"FAILED {predictor}: {error}"
    for gain in scores.get("gains", ()):
        side = "below" if gain["measured"] >= 0 else "above"
        verdict = "appears" if gain["measured"] >= gain["published"] else "does not appear"
        yield (
            f"{gain['case']}: {gain['metric']} of {gain['predictor']} is "
            f"{percent(abs(gain['measured']))} {side} that of {gain['over']}, so the paper's "
            f"gain of {percent(gain['published'])} {verdict}"
        )


def study_tables(scores: Mapping[str, Any]) -> dict[str, Cells]:
    """For each case of a study, a table with a column for each predictor and published figure."""
    cases: dict[str, dict[str, dict[str, float | None]]] = {}
    were_run = {(record["case"], record["predictor"]) for record in scores["scores"]}
    for row in scores["comparison"]:
        title = row["case"]
        if row["leaky"]:
            title += " (leaky: the test shares flights with the training)"
        columns = cases.setdefault(title, {})
        if (row["case"], row["predictor"]) in were_run:
            measured = columns.setdefault(row["predictor"], {})
            measured[row["metric"]] = row["value"]
        if row["published"] is not None:
            published = columns.setdefault(f"{row['predictor']}\nin the paper", {})
            published[row["metric"]] = row["published"]
    return {title: by_column(columns) for title, columns in cases.items()}


def by_column(columns: Mapping[str, Mapping[str, float | None]]) -> Cells:
    """A table from its columns, each of which maps the names of rows to numbers."""
    row_names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = []
    for name in row_names:
        cells = [number(column.get(name)) for column in columns.values()]
        rows.append([name, *cells])
    return ["", *columns], rows
