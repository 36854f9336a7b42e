"""What `atmsim bench` prints."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from atmsim.cli.console import (
    interval,
    microseconds,
    new_table,
    number,
    plain_console,
    show_importance,
    show_written,
)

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
    for reason in scores["skipped"].values():
        console.print(f"Skipped {reason}")
    for name, error in result.failures.items():
        console.print(f"FAILED {name}: {error}", style="red")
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
    for (case, leaky), grouped in groupby(
        scores["comparison"], key=lambda row: (row["case"], row["leaky"])
    ):
        rows = list(grouped)
        columns: dict[str, dict[str, float | None]] = {}
        for row in rows:
            columns.setdefault(row["predictor"], {})[row["metric"]] = row["value"]
            if row["published"] is not None:
                columns.setdefault(f"{row['predictor']}\nin the paper", {})[row["metric"]] = row[
                    "published"
                ]
        table = new_table("", *columns)
        for metric in dict.fromkeys(row["metric"] for row in rows):
            table.add_row(metric, *(number(each.get(metric)) for each in columns.values()))
        console.print(
            f"\n{case}" + " (leaky: the test shares flights with the training)" * leaky,
            style="bold",
        )
        console.print(table)
        for gain in (each for each in scores["gains"] if each["case"] == case):
            side = "below" if gain["measured"] >= 0 else "above"
            verdict = "appears" if gain["measured"] >= gain["published"] else "does not appear"
            console.print(
                f"{gain['metric']} of {gain['predictor']} is {100 * abs(gain['measured']):.0f} % {side} "
                f"that of {gain['over']}: the paper's gain of {100 * gain['published']:.0f} % {verdict}"
            )
        show_importance([each for each in result.records if each["case"] == case])
    show_written(result)
