"""Write the manual's leaderboard: `python -m tools.suite_leaderboard FOLDER...`.

Each folder is a result of `atmsim bench suite`. They can be joined, because a plug-in's scores do
not depend on the others that ran beside it.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from atmsim.datasets.results import StoredResults
from atmsim.suite import tables
from atmsim.suite.definition import load_suite
from atmsim.suite.fingerprint import Fingerprint

PAGE = Path(__file__).parents[1] / "docs/explanation/suite.md"
MARK = "<!-- The rest of this page is written by `python -m tools.suite_leaderboard`. -->\n"


def joined_scores(folders: Sequence[str]) -> dict[str, Any]:
    """The rows of all the results, ranked anew. Each must have had the present version's data."""
    suite = load_suite()
    summaries = {}
    cases = []
    for folder in folders:
        scores = StoredResults(Path(folder)).scores
        if not tables.is_comparable(scores):
            raise SystemExit(f"{folder}: {tables.verdict(scores)}")
        if scores["suite"]["fingerprint"]["name"] != Fingerprint(suite).name:
            raise SystemExit(f"{folder}: has another fingerprint than the present one")
        summaries |= {row["predictor"]: row for row in scores["leaderboard"]}
        cases += scores["cases"]
    ranked = []
    for task in suite.tasks:
        rows = [row for row in summaries.values() if row["task"] == task and row["rank"]]
        rows.sort(key=lambda row: -row["value"])
        ranked += [row | {"rank": place} for place, row in enumerate(rows, 1)]
    return {"leaderboard": ranked, "cases": cases}


def leaderboard_text(scores: dict[str, Any]) -> str:
    """Markdown. The column p is left out, since each result has tested against its own leader."""
    suite = load_suite()
    lines = [
        "",
        f"This is version {suite.version}, with the fingerprint `{Fingerprint(suite).name}`.",
    ]
    for of_task in tables.scores_by_task(scores):
        lines += ["", f"### {of_task.title}"]
        for title, (head, rows) in tables.text_tables(of_task).items():
            shown = [index for index, name in enumerate(head) if name != "p"]
            _, _, subject = title.partition(": ")
            lines += ["", f"{subject[0].upper()}{subject[1:]}.", ""]
            for cells in (head, ["---", *["--:"] * len(head)], *rows):
                lines.append("| " + " | ".join(cells[index] for index in shown) + " |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    text = leaderboard_text(joined_scores(sys.argv[1:]))
    PAGE.write_text(introduction + MARK + text, encoding="utf-8")
