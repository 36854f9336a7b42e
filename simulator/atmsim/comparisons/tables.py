"""A comparison as tables of plain text, for a terminal or a notebook."""

from atmsim.comparisons import wording
from atmsim.comparisons.wording import Content
from atmsim.formatting import Cells


def text_tables(comparison: Content, gap: str = " ") -> dict[str, Cells]:
    """By their titles: a table for each option against the first, or one brief table of all.

    Args:
        gap: What stands between a value and its interval, such as a line break.
    """
    first, *others = comparison["options"]
    if wording.is_brief(comparison):
        title = "The main metrics; the report and comparison.json have all, and their differences"
        return {title: _brief(comparison, gap)}
    if not others:
        return {first["label"]: _alone(comparison)}
    return {
        f"{option['label']} against {first['label']}": _against_first(comparison, option, gap)
        for option in others
    }


def _alone(comparison: Content) -> Cells:
    metrics = comparison["options"][0]["metrics"]
    rows = []
    for name in wording.shown_metrics(comparison):
        rows.append([wording.title_with_unit(name), *wording.figures(metrics[name])])
    return ["", "mean", "interval"], rows


def _against_first(comparison: Content, option: Content, gap: str) -> Cells:
    first = comparison["options"][0]
    rows = []
    for name in wording.shown_metrics(comparison):
        if name in wording.TOTALS:  # Their many digits would double the table's width.
            continue
        difference = option["differences"][name]
        verdict = wording.verdict(name, difference)
        rows.append(
            [
                wording.title_with_unit(name),
                wording.in_one_text(first["metrics"][name], gap=gap),
                wording.in_one_text(option["metrics"][name], gap=gap),
                wording.in_one_text(difference, is_signed=True, gap=gap),
                "" if verdict in ("unresolved", "unknown") else verdict,
            ]
        )
    return ["", "first option", "this option", "difference", ""], rows


def _brief(comparison: Content, gap: str) -> Cells:
    names = wording.headlines(comparison)
    rows = []
    for option in comparison["options"]:
        cells = [wording.in_one_text(option["metrics"][name], gap=gap) for name in names]
        rows.append([option["label"], *cells])
    return ["", *map(wording.title_with_unit, names)], rows
