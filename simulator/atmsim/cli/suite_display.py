"""What `atmsim bench suite` prints."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from atmsim.cli.console import new_table, plain_console, show_cells, show_written
from atmsim.cli.rankings import show_leaderboard, show_limits, show_remarks
from atmsim.formatting import Cells
from atmsim.suite import tables
from atmsim.suite.definition import RESOLUTION

if TYPE_CHECKING:
    from atmsim import Result

_COLUMN_GAP = 3


def show_suite(result: "Result", verbose: bool) -> None:
    """The cases, each task's table, and last the verdict on the data, where it stays in view.

    `verbose` adds each case's own leaderboard, with the times taken.
    """
    console = plain_console()
    scores = result.scores_json
    software = result.manifest["versions"]["atmsim"]
    console.print(f"{tables.title(scores)}, run by atmsim {software}", style="bold")
    cases = new_table("", "", left=2)
    for case in scores["suite"]["cases"]:
        cases.add_row(case["name"], f"{case['description']}: {case['flights']:,} flights")
    console.print(cases)
    for of_task in tables.scores_by_task(scores):
        if verbose and of_task.task != RESOLUTION:
            _show_each_case(of_task)
        for title, cells in tables.text_tables(of_task).items():
            console.print(f"\n{title}", style="bold")
            for part in _parts_that_fit(cells, console.width):
                show_cells(part)
        for of_case in of_task.limits:
            show_limits([of_case])
    console.print("", *tables.skill_legend(scores), tables.INTERVAL_LEGEND, sep="\n", style="dim")
    show_remarks(scores)
    style = "bold" if tables.is_comparable(scores) else "bold red"
    console.print(f"\n{tables.verdict(scores)}", style=style, soft_wrap=True)
    show_written(result)


def _parts_that_fit(cells: Cells, width: int) -> Iterator[Cells]:
    """Cut a table into parts that fit the width, each of which repeats the first column."""
    head, rows = cells
    widths = [max(map(len, column)) + _COLUMN_GAP for column in zip(head, *rows, strict=True)]
    parts = [[0, 1]]
    for column in range(2, len(head)):
        if sum(widths[each] for each in parts[-1]) + widths[column] > width:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        yield [head[each] for each in part], [[row[each] for each in part] for row in rows]


def _show_each_case(of_task: tables.TaskScores) -> None:
    for case, rows in of_task.by_case.items():
        plain_console().print(f"\nThe case {case}", style="bold underline")
        ranked = sorted(rows.values(), key=lambda row: row["rank"] or len(rows) + 1)
        show_leaderboard(ranked, with_costs=True)
