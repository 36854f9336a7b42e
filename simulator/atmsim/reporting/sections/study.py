"""A study: each case's scores beside those that its paper published."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from atmsim import formatting
from atmsim.metric_glossary import describe_metric
from atmsim.plots import GREY, Figure
from atmsim.reporting.colours import predictor_colours
from atmsim.reporting.metric_text import ScoreFormat, metric_name_cell
from atmsim.reporting.parts import Cell, Facts, Finding, Part, Section, Table, Text
from atmsim.reporting.score_figures import score_figure
from atmsim.reporting.sections.summary import remark_texts
from atmsim.tasks.importance_figures import importance_figures

Row = Mapping[str, Any]
ByMetric = Mapping[tuple[str, str], Mapping[str, Row]]
"""A case's rows of `comparison`, by their task and metric, and then by their predictor."""

_LEAKY = "This case is leaky: its test shares flights with its training, which flatters the scores."
_MOST_FIGURES = 3


def study_sections(manifest: Mapping[str, Any], scores: Mapping[str, Any]) -> list[Section]:
    """A summary, and then a section for each case."""
    colours = predictor_colours(scores)
    described = {case["name"]: case for case in manifest.get("cases", ())}

    def colour(name: str) -> str:
        return colours.get(name, GREY)

    findings: list[Finding] = []
    sections = []
    for case in dict.fromkeys(row["case"] for row in scores["comparison"]):
        rows = [row for row in scores["comparison"] if row["case"] == case]
        records = [record for record in scores["scores"] if record["case"] == case]
        title = case[:1].upper() + case[1:]
        by_metric = _by_metric(rows, records)
        findings += _finding(title, by_metric, colour)
        limits = dict.fromkeys(limit for record in records for limit in record.get("limits", ()))
        note = " ".join(["The best is in bold. Small figures are 95 % intervals.", *limits])
        parts: list[Part] = []
        if case in described:  # Version 0.1 did not describe them.
            parts.append(Text(_traffic(described[case])))
        if rows[0]["leaky"]:
            parts.append(Text(_LEAKY, "warning"))
        parts.append(_table(by_metric, colour, note))
        parts += _score_figures(by_metric, colour)
        parts += importance_figures(records, colour)
        sections.append(Section(title, parts))
    facts = {
        "Kind": "A study: a paper's experiments are repeated, and its figures set beside ours",
        "The paper": scores["study"]["paper"],
    }
    summary: list[Part] = [*findings, Facts("What was run", facts), *remark_texts(scores)]
    return [Section("Summary", summary), *sections]


def _by_metric(rows: Sequence[Row], records: Sequence[Row]) -> ByMetric:
    tasks = {record["predictor"]: record["task"] for record in records}
    found: dict[tuple[str, str], dict[str, Row]] = {}
    for row in rows:
        task = str(tasks.get(row["predictor"], records[0]["task"]))
        found.setdefault((task, row["metric"]), {})[row["predictor"]] = row
    return found


def _traffic(case: Row) -> str:
    source = "Recorded" if "import" in case else "Simulated"
    return f"{source} traffic: {formatting.extent(case)}. {case['scenario']['description']}"


def _finding(title: str, by_metric: ByMetric, colour: Callable[[str], str]) -> Iterator[Finding]:
    """Who is best by the first metric that tells the predictors apart."""
    for (task, code), rows in by_metric.items():
        form = ScoreFormat(describe_metric(task, code), [row["value"] for row in rows.values()])
        if form.best() is None:
            continue
        name, row = next(each for each in rows.items() if each[1]["value"] == form.best())
        sentences = [f"{form.metric.title}: {form.value(row['value'])}, which is the best here."]
        if row["published"] is not None:
            sentences.append(f"The paper gives {form.value(row['published'])}.")
        badge = "Leaky test" if row["leaky"] else ""
        yield Finding(title, name, sentences, colour(name), badge, "warning")
        return


def _table(by_metric: ByMetric, colour: Callable[[str], str], note: str) -> Table:
    """A predictor has a column for our scores, and one for the paper's, if there are any."""
    all_rows = [row for rows in by_metric.values() for row in rows.values()]
    filled = {
        (row["predictor"], key)
        for row in all_rows
        for key in ("value", "published")
        if row[key] is not None
    }
    predictors = dict.fromkeys(row["predictor"] for row in all_rows)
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


def _score_figures(by_metric: ByMetric, colour: Callable[[str], str]) -> Iterator[Figure]:
    """The study's first metrics. The table has them all."""
    for (task, code), rows in list(by_metric.items())[:_MOST_FIGURES]:
        metric = describe_metric(task, code)
        yield score_figure(metric.title, metric, rows, colour)
