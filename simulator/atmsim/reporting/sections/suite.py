"""The suite: each task's summary, and the headline score of each case."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from atmsim.formatting import duration
from atmsim.metric_glossary import SHARE, MetricDescription
from atmsim.reporting.colours import predictor_colours
from atmsim.reporting.metric_text import ScoreFormat, listed, p_text
from atmsim.reporting.parts import Cell, Facts, Finding, Part, Section, Table, Text
from atmsim.reporting.ranking import SIGNIFICANT_BELOW
from atmsim.reporting.score_figures import score_figure
from atmsim.reporting.sections.summary import remark_texts
from atmsim.suite import tables
from atmsim.suite.definition import RESOLUTION
from atmsim.suite.tables import TaskScores
from atmsim.units import HOUR

Row = Mapping[str, Any]
Colours = Mapping[str, str]

_SKILL = MetricDescription("Mean skill", SHARE, "higher")
_HOW_TO_READ = "The best is in bold. Small figures are 95 % intervals."


def suite_sections(manifest: Row, scores: Row) -> list[Section]:
    """A summary, a section for each task, and the cases."""
    colours = predictor_colours(scores)
    tasks = list(tables.scores_by_task(scores))
    facts = {
        "Benchmark": tables.title(scores),
        "Software": f"atmsim {manifest['versions']['atmsim']}",
        "Skill": " ".join(tables.skill_legend(scores)),
    }
    summary: list[Part] = [
        Text(tables.verdict(scores), "good" if tables.is_comparable(scores) else "bad"),
        *(_finding(each, colours) for each in tasks),
        Facts("What was run", facts),
        *remark_texts(scores),
    ]
    sections = [Section(each.title, list(_task_parts(each, colours))) for each in tasks]
    return [Section("Summary", summary), *sections, Section("Cases", [_cases(scores)])]


def _finding(scores: TaskScores, colours: Colours) -> Finding:
    leader, *others = scores.summaries
    form = _skill_format(scores)
    interval = form.interval(leader["low"], leader["high"])
    sentences = [f"Its mean skill is {form.value(leader['value'])} ({interval})."]
    tested = [each for each in others if each["p_against_leader"] is not None]
    close = [each["predictor"] for each in tested if each["p_against_leader"] >= SIGNIFICANT_BELOW]
    if close:
        sentences.append(f"These cases do not tell it apart from {listed(close)}.")
    elif tested:
        second = tested[0]
        sentences.append(
            f"It is ahead of {second['predictor']} ({p_text(second['p_against_leader'])})."
        )
    label = leader["predictor"]
    return Finding(scores.title, label, sentences, colours[label], tables.marks(leader))


def _task_parts(scores: TaskScores, colours: Colours) -> Iterator[Part]:
    yield _ranking(scores, colours)
    yield from map(Text, scores.limits)
    for metric in scores.own_metrics:
        yield _own_metric(scores, metric, colours)
    summaries = {each["predictor"]: each for each in scores.summaries}
    yield score_figure(_SKILL.title, _SKILL, summaries, colours.__getitem__)
    for case, rows in scores.by_case.items():
        in_order = {label: rows[label] for label in summaries}
        yield score_figure(f"The case {case}", scores.headline, in_order, colours.__getitem__)


def _skill_format(scores: TaskScores) -> ScoreFormat:
    return ScoreFormat(_SKILL, [each["value"] for each in scores.summaries])


def _name_cells(scores: TaskScores, colours: Colours) -> list[Cell]:
    cells = []
    for each in scores.summaries:
        label = each["predictor"]
        name = f"{each['rank']}. {label}" if each["rank"] else f"{label} (no rank)"
        cells.append(Cell(name, tables.marks(each), colour=colours[label]))
    return cells


def _column(metric: MetricDescription, estimates: Sequence[Row]) -> list[Cell]:
    form = ScoreFormat(metric, [each["value"] for each in estimates])
    return [form.cell(each) for each in estimates]


def _ranking(scores: TaskScores, colours: Colours) -> Table:
    labels = [each["predictor"] for each in scores.summaries]
    head = [Cell("Controller" if scores.task == RESOLUTION else "Predictor"), Cell(_SKILL.title)]
    columns = [_name_cells(scores, colours), _column(_SKILL, scores.summaries)]
    for case, rows in scores.by_case.items():
        head.append(Cell(case))
        columns.append(_column(scores.headline, [rows[label] for label in labels]))
    for name in scores.costs:
        metric = scores.describe(name)
        form = ScoreFormat(metric, [each[name] for each in scores.summaries])
        head.append(Cell(metric.title, "over all cases", hint=metric.meaning))
        columns.append([Cell(form.value(each[name])) for each in scores.summaries])
    return Table(
        "Ranking",
        head,
        list(zip(*columns, strict=True)),
        introduction=f"Each case's column has the {scores.headline_words}.",
        note=_HOW_TO_READ,
    )


def _own_metric(scores: TaskScores, name: str, colours: Colours) -> Table:
    columns = [_name_cells(scores, colours)]
    for rows in scores.by_case.values():
        estimates = [rows[each["predictor"]]["own_metrics"][name] for each in scores.summaries]
        columns.append(_column(MetricDescription(name), estimates))
    head = ["Predictor", *scores.by_case]
    return Table(f"Your own metric {name}", head, list(zip(*columns, strict=True)))


def _cases(scores: Row) -> Table:
    rows: list[list[Cell | str]] = []
    for case in scores["suite"]["cases"]:
        training = case["training"]
        rows.append(
            [
                Cell(case["name"], case["description"]),
                _extent(case),
                f"{case['flights']:,}",
                f"{_extent(training)} of {training['source']}",
            ]
        )
    return Table("The cases that were run", ["Case", "Test", "Flights", "Training"], rows)


def _extent(runs: Row) -> str:
    return f"{runs['runs']} runs of {duration(runs['duration_h'] * HOUR)}"
