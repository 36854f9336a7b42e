"""The sections of a comparison's page. The answers come first, and then the evidence."""

from collections.abc import Sequence

from atmsim.comparisons import wording
from atmsim.comparisons.wording import Content
from atmsim.metric_glossary import describe_metric
from atmsim.reporting.colours import nth_colour
from atmsim.reporting.comparison.capacity_figures import capacity_figures
from atmsim.reporting.comparison.figures import delay_figures, difference_figures
from atmsim.reporting.parts import Cell, Facts, Finding, Part, Section, Table, Text, Tone

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "higher": "strong", "lower": "strong"}


def comparison_sections(comparison: Content) -> list[Section]:
    """All of them. One that does not apply has no parts."""
    return [
        _summary(comparison),
        Section("Capacity", list(capacity_figures(comparison))),
        _metrics(comparison),
        Section("Differences", list(difference_figures(comparison))),
        Section("Delay", list(delay_figures(comparison))),
        _terms(comparison),
    ]


def _summary(comparison: Content) -> Section:
    parts: list[Part] = [
        Text(f"FAILED {label}: {error}", "bad")
        for label, error in wording.failures(comparison).items()
    ]
    if "capacity" in comparison:
        parts += _capacity_findings(comparison)
    else:
        parts += _option_findings(comparison)
    scenario = f"{comparison['description'] or comparison['name']} (simulated)"
    parts.append(Facts("", {"Scenario": scenario} | wording.settings(comparison)))
    parts += [Text(remark) for remark in wording.remarks(comparison)]
    return Section("Summary", parts)


def _option_findings(comparison: Content) -> list[Finding]:
    first, *others = comparison["options"]
    cards = []
    for number, option in enumerate(others, start=1):
        badge, tone = _badge(comparison, option)
        sentences = wording.findings(comparison, option)
        subject = f"Against {first['label']}"
        cards.append(Finding(subject, option["label"], sentences, nth_colour(number), badge, tone))
    return cards


def _badge(comparison: Content, option: Content) -> tuple[str, Tone]:
    """The resolved differences in a few words."""
    if option["flew_like_first"]:
        return "The same", ""
    verdicts = {
        wording.verdict(name, option["differences"][name])
        for name in wording.metrics_in_words(comparison)
    }
    if {"better", "worse"} <= verdicts:
        return "Better in some metrics, worse in others", "warning"
    if "better" in verdicts:
        return "Better where it is resolved", "good"
    if "worse" in verdicts:
        return "Worse where it is resolved", "bad"
    return "Not shown to be better or worse", ""


def _capacity_findings(comparison: Content) -> list[Finding]:
    cards = []
    for number, curve in enumerate(comparison["capacity"]["curves"]):
        subject = f"{wording.capacity_title(comparison)}: {curve['label']}"
        scale = curve["scale"]["value"]
        answer = "Not found" if scale is None else f"{scale:.2f} times the scenario's demand"
        sentences = wording.capacity_findings(comparison, curve)
        cards.append(Finding(subject, answer, sentences, nth_colour(number)))
    return cards


def _metrics(comparison: Content) -> Section:
    """The totals stand apart, because their many digits would widen every column."""
    names = [name for name in wording.shown_metrics(comparison) if name not in wording.TOTALS]
    parts: list[Part] = [Text("The small figures are 95 % intervals.")]
    parts += _metric_tables(comparison, names, "Means")
    parts += _metric_tables(comparison, wording.TOTALS, "Totals")
    return Section("Metrics", parts)


def _metric_tables(comparison: Content, names: Sequence[str], title: str) -> list[Table]:
    """A table has a column for each of a few options, or a row for each of many."""
    first, *others = comparison["options"]
    titles = [
        Cell(wording.title_with_unit(name), hint=describe_metric("compare", name).meaning)
        for name in names
    ]
    means = {
        option["label"]: [Cell(*wording.figures(option["metrics"][name])) for name in names]
        for option in comparison["options"]
    }
    differences = {
        option["label"]: [_difference_cell(name, option) for name in names] for option in others
    }
    if not wording.is_brief(comparison):
        head = ["", first["label"]]
        columns = [means[first["label"]]]
        for label in differences:
            head += [label, "Difference from the first" if len(others) > 1 else "Difference"]
            columns += [means[label], differences[label]]
        return [Table(title, head, list(zip(titles, *columns, strict=True)))]
    tables = {title: means, f"{title}: differences from {first['label']}": differences}
    return [
        Table(heading, ["", *titles], [[label, *cells] for label, cells in by_option.items()])
        for heading, by_option in tables.items()
    ]


def _difference_cell(name: str, option: Content) -> Cell:
    difference = option["differences"][name]
    value, interval = wording.figures(difference, is_signed=True)
    verdict = wording.verdict(name, difference)
    if verdict not in _TONES:
        return Cell(value, interval)
    return Cell(f"{value}, {verdict}", interval, _TONES[verdict])


def _terms(comparison: Content) -> Section:
    meanings = {
        "Run": "One option flown on one simulated day, until its last flight has ended.",
        "Paired difference": "All options meet the same demand, weather and crews on each day, "
        "unless those are what is varied. So a busy day cancels out of their difference.",
        "Outside": "A flight that cannot yet be fitted in waits before the first point of its "
        "route, where it is not simulated.",
    }
    for name in wording.shown_metrics(comparison):
        described = describe_metric("compare", name)
        meanings[described.title] = described.meaning
    return Section("Terms", [Facts("", meanings)])
