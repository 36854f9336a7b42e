"""A comparison in words, for both the command line and the report."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from atmsim import formatting
from atmsim.comparisons.metrics import HEADLINES
from atmsim.metric_glossary import describe_metric
from atmsim.units import HOUR

Content = Mapping[str, Any]
"""That of `comparison.json`, or of one of its options or curves."""

Verdict = Literal["better", "worse", "higher", "lower", "unresolved", "unknown"]

TOTALS = ("total_fuel_kg", "total_co2_kg")

_FEW_RUNS = 5
_MOST_OPTIONS_IN_FULL = 4
_LARGEST_SHARE_IN_WORDS = 10  # A larger one says only that the first option had next to none.
_NOT_IN_WORDS = ("co2_kg", *TOTALS)  # They follow from the fuel.


def extent(comparison: Content) -> str:
    """What was flown."""
    runs = comparison["runs"]
    option_count = len(comparison["options"])
    flown = "1 run" if runs == 1 else f"{runs:,} runs"
    if option_count > 1:
        flown = f"{option_count} options, each with the same {flown}"
    duration = formatting.duration(comparison["duration_h"] * HOUR)
    start = comparison["local_start"]
    return f"{flown} of {duration} from {start} local time, seed {comparison['seed']}"


def settings(comparison: Content) -> dict[str, str]:
    """Under their titles: what sets the options apart, and what was set for all of them."""
    fixed = [f"{key}={value}" for key, value in comparison["fixed"].items()]
    texts = {"Varied": ", ".join(comparison["options"][0]["values"]), "Set": ", ".join(fixed)}
    return {title: text for title, text in texts.items() if text}


def is_brief(comparison: Content) -> bool:
    """Whether there are too many options, or scales of demand, to print every metric of each."""
    return "capacity" in comparison or len(comparison["options"]) > _MOST_OPTIONS_IN_FULL


def shown_metrics(comparison: Content) -> list[str]:
    """All metrics but the movements of traffic that has no runway."""
    has_runways = "peak_movements_per_hour" in comparison["metrics"]
    return [name for name in comparison["metrics"] if has_runways or name != "movements_per_hour"]


def headlines(comparison: Content) -> list[str]:
    """Those of the main metrics that are shown."""
    return [name for name in shown_metrics(comparison) if name in HEADLINES]


def metrics_in_words(comparison: Content) -> list[str]:
    """Those that the findings speak of."""
    if is_brief(comparison):
        return headlines(comparison)
    return [name for name in shown_metrics(comparison) if name not in _NOT_IN_WORDS]


def title_with_unit(name: str) -> str:
    """A metric's title, which says whether it is for a flight or for a run.

    >>> title_with_unit("delay_s"), title_with_unit("go_arounds")
    ('Delay per flight (s)', 'Go-arounds per run')
    """
    described = describe_metric("compare", name)
    return f"{described.title} ({described.unit})" if described.unit else described.title


def figures(estimate: Content, is_signed: bool = False) -> tuple[str, str]:
    """A value and its interval as two texts, with as many decimals as the interval calls for.

    >>> figures({"value": -12.345, "low": -15.01, "high": -9.66}, is_signed=True)
    ('-12.3', '-15.0 to -9.7')
    """
    value = estimate["value"]
    if value is None:
        return "-", ""
    has_interval = estimate["low"] is not None and estimate["high"] is not None
    size = estimate["high"] - estimate["low"] if has_interval else abs(value) / 10
    if size < 1e-9:
        return f"{round(value, 2):{'+' if is_signed and value else ''},.10g}", ""
    decimals = min(max(1 - math.floor(math.log10(size)), 0), 4)
    form = f"{'+' if is_signed else 'z'},.{decimals}f"
    interval = f"{estimate['low']:{form}} to {estimate['high']:{form}}" if has_interval else ""
    return (f"{value:{form}}" if value else "0"), interval


def in_one_text(estimate: Content, is_signed: bool = False, unit: str = "", gap: str = " ") -> str:
    """The value, and after the `gap` its interval in brackets."""
    value, interval = figures(estimate, is_signed)
    value = f"{value} {unit}".strip()
    return f"{value}{gap}({interval})" if interval else value


def verdict(name: str, difference: Content) -> Verdict:
    """A difference is resolved if its interval leaves out 0."""
    if difference["low"] is None:
        return "unknown"
    if difference["low"] <= 0 <= difference["high"]:
        return "unresolved"
    side: Verdict = "higher" if difference["value"] > 0 else "lower"
    better = describe_metric("compare", name).better
    if better is None:
        return side
    return "better" if side == better else "worse"


def conclusions(comparison: Content) -> dict[str, list[str]]:
    """Under their titles: each curve's capacity or each option's findings, and any failures."""
    found = {}
    if "capacity" in comparison:
        for curve in comparison["capacity"]["curves"]:
            title = f"{capacity_title(comparison)}: {curve['label']}"
            found[title] = capacity_findings(comparison, curve)
    else:
        first, *others = comparison["options"]
        for option in others:
            found[f"{option['label']} against {first['label']}"] = findings(comparison, option)
    for label, error in failures(comparison).items():
        found[f"FAILED {label}"] = [error]
    return found


def findings(comparison: Content, option: Content) -> list[str]:
    """Which of an option's differences from the first option are resolved, and which are not."""
    if option["flew_like_first"]:
        return ["Every flight was flown exactly as in the first option, so all differences are 0."]
    if comparison["runs"] < 2:
        return ["One run cannot tell a real difference from chance."]
    resolved = []
    unresolved = []
    for name in metrics_in_words(comparison):
        difference = option["differences"][name]
        found = verdict(name, difference)
        is_the_same = difference["low"] == difference["high"] == 0
        if found == "unknown" or is_the_same:
            continue
        if found == "unresolved":
            unresolved.append(_in_a_sentence(name))
        else:
            resolved.append(_change_in_words(comparison, option, name))
    if not resolved:
        among = " in the main metrics" if is_brief(comparison) else ""
        return [f"No difference{among} is resolved by {comparison['runs']:,} runs."]
    if unresolved:
        resolved.append(f"Not resolved by {comparison['runs']:,} runs: {', '.join(unresolved)}.")
    return resolved


def _change_in_words(comparison: Content, option: Content, name: str) -> str:
    """A sentence about one resolved difference."""
    difference = option["differences"][name]
    described = describe_metric("compare", name)
    low, high = sorted([abs(difference["low"]), abs(difference["high"])])
    size = {"value": abs(difference["value"]), "low": low, "high": high}
    side = "higher" if difference["value"] > 0 else "lower"
    text = f"{described.title}: {side} by {in_one_text(size, unit=described.unit)}"
    first_value = comparison["options"][0]["metrics"][name]["value"]
    if size["value"] < _LARGEST_SHARE_IN_WORDS * first_value:
        share = size["value"] / first_value
        text += f", or {formatting.percent(share, digits=int(share < 0.1))}"
    return f"{text}."


def capacity_title(comparison: Content) -> str:
    """The question that the capacity answers."""
    limit = formatting.duration(comparison["capacity"]["delay_limit_s"])
    return f"The demand at which mean delay passes {limit}"


def capacity_findings(comparison: Content, curve: Content) -> list[str]:
    """Where one curve passes the limit, and whether that differs from the first curve."""
    capacity = comparison["capacity"]
    if curve["scale"]["value"] is None:
        return [_why_no_capacity(comparison, curve)]
    scale = _bounded(curve["scale"], ".2f")
    flights = _bounded(curve["flights_per_hour"], ".1f")
    per_run = curve["flights_per_hour"]["value"] * comparison["duration_h"]
    sentences = [
        f"At a demand.scale of {scale}.",
        f"That is {per_run:,.0f} flights in a run, or a mean of {flights} an hour.",
    ]
    if comparison["runs"] > 1 and None in curve["scale"].values():
        sentences.append("The interval reaches past the scales flown. Add scales or runs.")
    first = capacity["curves"][0]
    difference = curve["scale_difference"]
    if curve is not first and difference["low"] is not None:
        is_resolved = not difference["low"] <= 0 <= difference["high"]
        sentences.append(
            f"Against {first['label']}, the scale differs by {in_one_text(difference, True)}, "
            f"which is {'resolved' if is_resolved else 'not resolved'}."
        )
    return sentences


def remarks(comparison: Content) -> Iterator[str]:
    """How to read the figures, and all that limits them."""
    runs = comparison["runs"]
    if runs == 1:
        yield "One run gives no interval. Fly at least 5, with --runs."
    elif len(comparison["options"]) == 1:
        yield "Each range is a 95 % interval."
    else:
        yield (
            "Each range is a 95 % interval. Differences are from the first option, day by day. "
            "One is resolved if its interval leaves out 0, which chance alone does up to one "
            "time in 20. Four times the runs halve an interval."
        )
    if 1 < runs < _FEW_RUNS:
        yield f"{runs} runs may well have missed the bad days. Fly at least {_FEW_RUNS}."
    if comparison["free_flights_left_out"]:
        yield (
            "Free flights count in the losses of separation, but not in the delay per flight or "
            "in the fuel."
        )
    yield from comparison["notes"]


def failures(comparison: Content) -> dict[str, str]:
    """The first error of each plug-in that failed, by its name."""
    errors: dict[str, str] = {}
    for option in comparison["options"]:
        for label, error in option["errors"].items():
            errors.setdefault(label, f"{error}, in the option {option['label']}")
    return errors


def _in_a_sentence(name: str) -> str:
    title = describe_metric("compare", name).title
    return title[0].lower() + title[1:]


def _bounded(estimate: Content, form: str) -> str:
    """A value with those ends of its interval that lie within the scales that were flown."""
    low = estimate["low"]
    high = estimate["high"]
    if low is not None and high is None:
        return f"{estimate['value']:{form}} (at least {low:{form}})"
    if low is None and high is not None:
        return f"{estimate['value']:{form}} (at most {high:{form}})"
    return formatting.with_interval(estimate, form)


def _why_no_capacity(comparison: Content, curve: Content) -> str:
    lowest = comparison["options"][curve["options"][0]]
    if (lowest["metrics"]["delay_s"]["value"] or 0) > comparison["capacity"]["delay_limit_s"]:
        return f"It is already above that at a scale of {curve['scales'][0]:g}. Add lower scales."
    return f"It is still below that at a scale of {curve['scales'][-1]:g}. Add higher scales."
