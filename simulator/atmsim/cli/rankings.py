"""The scores that `atmsim run` and `atmsim bench` print."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Table
from rich.text import Text

from atmsim.cli.console import new_table, plain_console, show_cells, show_importance, show_written
from atmsim.cli.display import show_traffic
from atmsim.evaluation.answers import STATUSES
from atmsim.evaluation.curve_tables import curve_tables
from atmsim.evaluation.leaderboard_tables import P_LEGEND, SKILL_LEGEND, Board, boards
from atmsim.formatting import detector_tables, interval, number, remarks, study_tables

if TYPE_CHECKING:
    from atmsim import Result

_TEXT_WIDTH = 100
_GAP = "  "


def show_scores(result: "Result", verbose: bool) -> None:
    """The leaderboard, one more for each shift, and the remarks. `verbose` adds every metric."""
    console = plain_console()
    scores = result.scores_json
    if verbose:
        for record in result.records:
            _show_all_metrics(record)
    if scores["leaderboard"]:
        console.print()
        show_leaderboard(scores["leaderboard"], verbose)
        for shift, rows in scores.get("shifts", {}).items():
            console.print(f"\nWith {shift}", style="bold underline")
            show_leaderboard(rows, verbose)
        hint = "" if verbose else " --verbose shows every metric, and the time taken."
        console.print(f"\n{SKILL_LEGEND}\n{P_LEGEND}{hint}", style="dim")
    for title, cells in (curve_tables(scores) | detector_tables(scores)).items():
        console.print(f"\n{title}", style="bold")
        show_cells(cells)
    show_importance(result.records)
    show_remarks(scores)


def show_bench(result: "Result", verbose: bool) -> None:
    if "control" in result.manifest:
        show_traffic(result.manifest)
    show_scores(result, verbose)
    show_written(result)


def show_study(result: "Result", verbose: bool) -> None:
    """Each case's figures beside the paper's."""
    console = plain_console()
    scores = result.scores_json
    console.print(scores["study"]["title"], style="bold")
    console.print(scores["study"]["paper"])
    cases = dict.fromkeys(row["case"] for row in scores["comparison"])
    for case, (title, cells) in zip(cases, study_tables(scores).items(), strict=True):
        records = [each for each in result.records if each["case"] == case]
        console.print(f"\n{title}", style="bold")
        show_cells(cells)
        limits = dict.fromkeys(limit for each in records for limit in each["limits"])
        show_limits(list(limits))
        if verbose:
            for record in records:
                _show_all_metrics(record)
        show_importance(records)
    show_remarks(scores)
    show_written(result)


def show_remarks(scores: Mapping[str, Any]) -> None:
    for remark in remarks(scores):
        style = "red" if remark.startswith("FAILED") else None
        plain_console().print(remark, style=style)


def show_leaderboard(rows: Sequence[Mapping[str, Any]], with_costs: bool) -> None:
    """Boards that have the same columns line up under one head, which saves lines."""
    console = plain_console()
    all_boards = boards(rows, with_costs)
    last_head = None
    for board in all_boards:
        widths = _column_widths([each for each in all_boards if each.head == board.head])
        console.print(board.title, style="bold")
        if board.head != last_head:
            for line in _head_lines(board.head):
                console.print(_aligned(line, widths), style="dim", soft_wrap=True)
            last_head = board.head
        for cells in board.rows.values():
            console.print(_aligned(cells, widths), soft_wrap=True)
        show_limits(board.limits)


def show_limits(limits: Sequence[str]) -> None:
    for line in textwrap.wrap(" ".join(limits), _TEXT_WIDTH - len(_GAP)):
        plain_console().print(_GAP + line)


def _head_lines(head: Sequence[str]) -> list[list[str]]:
    """One line of titles, or two if any title has two."""
    upper = [title.rpartition("\n")[0] for title in head]
    lower = [title.rpartition("\n")[2] for title in head]
    return [upper, lower] if any(upper) else [lower]


def _column_widths(alike: Sequence[Board]) -> list[int]:
    lines = _head_lines(alike[0].head)
    for board in alike:
        lines += board.rows.values()
    return [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    """The second cell, which is the predictor's name, goes left and all others right."""
    padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
    padded[1] = cells[1].ljust(widths[1])
    return (" " + _GAP.join(padded)).rstrip()


def _show_all_metrics(record: Mapping[str, Any]) -> None:
    console = plain_console()
    counts = ", ".join(f"{record[name]:,} {name}" for name in ("asked", *STATUSES))
    console.print(Text.assemble("\n", (record["predictor"], "bold"), f"  {counts}"))
    if record["answered"]:
        console.print(_metrics_table(record))


def _metrics_table(record: Mapping[str, Any]) -> Table:
    """Each metric that is defined, with its interval and the baseline's value."""
    baseline = record["baseline"]
    has_other_baseline = baseline and baseline["predictor"] != record["predictor"]
    table = new_table("", "score", "95 % interval")
    if has_other_baseline:
        table.add_column(baseline["predictor"], justify="right")
    for name, estimate in record["metrics"].items():
        if estimate["value"] is None:
            continue
        cells = [name, number(estimate["value"]), interval(estimate)]
        if has_other_baseline:
            cells.append(number(baseline["metrics"][name]["value"]))
        table.add_row(*cells)
    return table
