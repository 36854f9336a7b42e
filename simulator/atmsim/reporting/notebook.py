"""A command's result as a fragment of HTML, which a notebook shows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from atmsim import formatting
from atmsim.comparisons import wording
from atmsim.comparisons.tables import text_tables
from atmsim.evaluation.curve_tables import curve_tables
from atmsim.evaluation.leaderboard_tables import P_LEGEND, SKILL_LEGEND, boards
from atmsim.suite import tables as suite_tables

# Notebooks hand these to MathJax, which would read a user's text between two $ as a formula.
_CLASSES = "atmsim-result tex2jax_ignore mathjax_ignore"


def result_html(folder: Path, manifest: Mapping[str, Any], scores: Mapping[str, Any]) -> str:
    """What the command prints: the traffic, the scores and the remarks. All text is escaped."""
    if "study" in scores:
        parts = _study(scores)
    elif "suite" in scores:
        parts = _suite(scores)
    else:
        parts = _dataset(manifest, scores)
    return _fragment(parts, formatting.remarks(scores), folder)


def comparison_html(folder: Path, comparison: Mapping[str, Any]) -> str:
    """What `atmsim compare` prints: the findings, the tables and the remarks."""
    parts = [_element("h4", f"{comparison['name']}: {wording.extent(comparison)}")]
    for title, sentences in wording.conclusions(comparison).items():
        parts.append(f"<p>{_element('b', title)}</p>")
        parts += [_element("p", sentence) for sentence in sentences]
    parts += [_table(title, *cells) for title, cells in text_tables(comparison).items()]
    return _fragment(parts, wording.remarks(comparison), folder)


def _fragment(parts: Iterable[str], remarks: Iterable[str], folder: Path) -> str:
    paragraphs = [_element("p", remark) for remark in (*remarks, f"Written to {folder}")]
    body = "\n".join([*parts, *paragraphs])
    return f'<div class="{_CLASSES}">\n{body}\n</div>'


def _study(scores: Mapping[str, Any]) -> Iterator[str]:
    yield _element("h4", scores["study"]["title"])
    for title, (head, rows) in formatting.study_tables(scores).items():
        yield _table(title, head, rows)


def _suite(scores: Mapping[str, Any]) -> Iterator[str]:
    yield _element("h4", suite_tables.title(scores))
    yield _element("p", suite_tables.verdict(scores))
    for of_task in suite_tables.scores_by_task(scores):
        for title, (head, rows) in suite_tables.text_tables(of_task).items():
            yield _table(title, head, rows)
        yield from (_element("p", limit) for limit in of_task.limits)
    yield _element(
        "p", " ".join([*suite_tables.skill_legend(scores), suite_tables.INTERVAL_LEGEND])
    )


def _dataset(manifest: Mapping[str, Any], scores: Mapping[str, Any]) -> Iterator[str]:
    yield _element("h4", f"{manifest['name']}: {formatting.extent(manifest)}")
    for title, text in formatting.traffic(manifest).items():
        yield _element("p", f"{title}: {text}")
    leaderboard = scores.get("leaderboard", [])
    for shift, rows in {"": leaderboard, **scores.get("shifts", {})}.items():
        for board in boards(rows):
            title = f"With {shift}. {board.title}" if shift else board.title
            yield _table(title, board.head, list(board.rows.values()))
            yield from (_element("p", limit) for limit in board.limits)
    if leaderboard:
        yield _element("p", f"{SKILL_LEGEND} {P_LEGEND}")
    else:
        sizes = [[name, f"{table['rows']:,}"] for name, table in manifest["tables"].items()]
        yield _table("Tables", ["table", "rows"], sizes)
    for title, (head, cells) in (curve_tables(scores) | formatting.detector_tables(scores)).items():
        yield _table(title, head, cells)


def _table(title: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["".join(_element("th", cell) for cell in head)]
    lines += ["".join(_element("td", cell) for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<p>{_element('b', title)}</p><table>{body}</table>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
