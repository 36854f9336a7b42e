"""What `atmsim bench` prints."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from atmsim.cli.console import (
    microseconds,
    new_table,
    plain_console,
    show_cells,
    show_importance,
    show_written,
)
from atmsim.formatting import interval, number, remarks, study_tables

if TYPE_CHECKING:
    from atmsim import Result


def show_bench(result: "Result") -> None:
    console, scores = plain_console(), result.scores_json
    _show_leaderboard(scores["leaderboard"], "")
    for shift, rows in scores["shifts"].items():
        _show_leaderboard(rows, f", with {shift}")
    console.print(
        "Skill is the share of the baseline's error that is gone. "
        "p is from a paired test against the leader."
    )
    show_importance(result.records)
    for remark in remarks(scores):
        console.print(remark)
    show_written(result)


def _show_leaderboard(rows: Sequence[Mapping[str, Any]], condition: str) -> None:
    console = plain_console()
    for task, grouped in groupby(rows, key=lambda row: row["task"]):
        own = list(grouped)
        marks = {"baseline": own[0]["baseline"], "best possible": own[0]["best_possible"]}
        known = "".join(
            f"; {name} {number(mark)}" for name, mark in marks.items() if mark is not None
        )
        console.print(f"{task}{condition}{known}", style="bold")
        table = new_table(
            "",
            "predictor",
            own[0]["metric"],
            "95 % interval",
            "skill",
            "p",
            "training",
            "a question",
            left=2,
        )
        for row in own:
            table.add_row(
                str(row["rank"] or "-"),
                row["predictor"]
                + (f" ({row['unanswered']:,} unanswered)" if row["unanswered"] else ""),
                number(row["value"]),
                interval(row),
                "-" if row["skill"] is None else f"{100 * row['skill']:.0f} %",
                "-" if row["p_against_leader"] is None else f"{row['p_against_leader']:.3f}",
                "-" if row["training_s"] is None else f"{row['training_s']:.1f} s",
                microseconds(row["seconds_per_question"]),
            )
        console.print(table, "")


def show_study(result: "Result") -> None:
    console, scores = plain_console(), result.scores_json
    console.print(scores["study"]["title"], style="bold")
    console.print(scores["study"]["paper"])
    cases = dict.fromkeys(row["case"] for row in scores["comparison"])
    for case, (title, cells) in zip(cases, study_tables(scores).items(), strict=True):
        console.print(f"\n{title}", style="bold")
        show_cells(cells)
        show_importance([each for each in result.records if each["case"] == case])
    for remark in remarks(scores):
        console.print(remark)
    show_written(result)
