"""A study: each case's scores beside those that its paper published."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.metric_glossary import describe_metric
from atmsim.plots import GREY, Figure, figure, markers, named_ticks, with_whiskers
from atmsim.reporting.colours import predictor_colours
from atmsim.reporting.metric_text import ScoreFormat, metric_name_cell
from atmsim.reporting.parts import Cell, Facts, Part, Section, Table, Text
from atmsim.reporting.sections.summary import remark_texts
from atmsim.tasks.importance_figures import importance_figures

Row = Mapping[str, Any]

_LEAKY = "This case is leaky: its test shares flights with its training, which flatters the scores."
_MOST_FIGURES = 3


def study_sections(manifest: Mapping[str, Any], scores: Mapping[str, Any]) -> list[Section]:
    """A summary, and then a section for each case."""
    colours = predictor_colours(scores)
    is_recorded = {"import" in case for case in manifest.get("cases", ())}
    sources = {True: "recorded", False: "simulated"}
    facts = {
        "Kind": "A study: a paper's experiments are repeated, and its figures set beside ours",
        "Traffic": " and ".join(sources[each] for each in sorted(is_recorded)).capitalize(),
        "The paper": scores["study"]["paper"],
    }
    sections = [Section("Summary", [Facts("What was run", facts), *remark_texts(scores)])]
    for case in dict.fromkeys(row["case"] for row in scores["comparison"]):
        rows = [row for row in scores["comparison"] if row["case"] == case]
        records = [record for record in scores["scores"] if record["case"] == case]
        parts = _case_parts(rows, records, lambda name: colours.get(name, GREY))
        sections.append(Section(case[:1].upper() + case[1:], parts))
    return sections


def _case_parts(
    rows: Sequence[Row], records: Sequence[Row], colour: Callable[[str], str]
) -> list[Part]:
    tasks = {record["predictor"]: record["task"] for record in records}
    by_metric: dict[tuple[str, str], dict[str, Row]] = {}
    for row in rows:
        task = tasks.get(row["predictor"], records[0]["task"])
        by_metric.setdefault((task, row["metric"]), {})[row["predictor"]] = row
    predictors = list(dict.fromkeys(row["predictor"] for row in rows))
    limits = dict.fromkeys(limit for record in records for limit in record.get("limits", ()))
    note = " ".join(["The best is in bold. Small figures are 95 % intervals.", *limits])

    parts: list[Part] = [Text(_LEAKY, "warning")] if rows[0]["leaky"] else []
    parts.append(_table(by_metric, predictors, colour, note))
    parts += _score_figures(by_metric, colour)
    parts += importance_figures(records, colour)
    return parts


def _table(
    by_metric: Mapping[tuple[str, str], Mapping[str, Row]],
    predictors: Sequence[str],
    colour: Callable[[str], str],
    note: str,
) -> Table:
    """A predictor has a column for our scores, and one for the paper's, if there are any."""
    all_rows = [row for rows in by_metric.values() for row in rows.values()]
    filled = {
        (row["predictor"], key)
        for row in all_rows
        for key in ("value", "published")
        if row[key] is not None
    }
    columns = [(name, key) for name in predictors for key in ("value", "published")]
    columns = [column for column in columns if column in filled]
    head = [Cell("Metric")]
    for name, key in columns:
        head.append(Cell(name, "here" if key == "value" else "in the paper", colour=colour(name)))

    lines = []
    for (task, code), rows in by_metric.items():
        metric = describe_metric(task, code)
        form = ScoreFormat(metric, [row["value"] for row in rows.values()])
        paper_form = ScoreFormat(metric, [row["published"] for row in rows.values()])
        cells = [metric_name_cell(metric, code)]
        for name, key in columns:
            if name not in rows:
                cells.append(Cell(""))
            elif key == "value":
                cells.append(form.cell(rows[name]))
            else:
                cells.append(Cell(paper_form.value(rows[name]["published"])))
        if any(cell.text for cell in cells[1:]):
            lines.append(cells)
    return Table("Scores", head, lines, note=note)


def _score_figures(
    by_metric: Mapping[tuple[str, str], Mapping[str, Row]], colour: Callable[[str], str]
) -> Iterator[Figure]:
    """The study's first metrics. The table has them all."""
    for (task, code), rows in list(by_metric.items())[:_MOST_FIGURES]:
        metric = describe_metric(task, code)
        traces = []
        for position, (name, row) in enumerate(rows.items()):
            trace = markers(np.array([row["value"]], float), [position], "", colour(name), 9)
            traces.append(with_whiskers(trace, [row["low"]], [row["high"]], "x"))
        published = np.array([row["published"] for row in rows.values()], float)
        if np.isfinite(published).any():
            positions = np.arange(len(rows))
            traces.append(markers(published, positions, "in the paper", GREY, 9, symbol="diamond"))
        direction = f"{metric.better.capitalize()} is better." if metric.better else ""
        yield figure(
            metric.title,
            traces,
            metric.axis_title,
            "",
            note=f"{direction} Lines are 95 % intervals.",
            rows=len(rows),
            yaxis=named_ticks(range(len(rows)), list(rows)) | {"range": [len(rows) - 0.5, -0.5]},
        )
