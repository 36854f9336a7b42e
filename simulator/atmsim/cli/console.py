"""Tables for standard output."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from atmsim.formatting import Cells, number

if TYPE_CHECKING:
    from atmsim import Comparison, Result

_IMPORTANCE_TITLES = {"published": "the paper's Gini", "gini": "Gini", "permutation": "+ mae_s"}
_MOST_IMPORTANCE_ROWS = 17


def plain_console(stderr: bool = False) -> Console:
    """A console that reads nothing as markup, because names come from users' files."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


def new_table(*headers: str, left: int = 1) -> Table:
    """An empty table whose first `left` columns are aligned left, and the rest right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < left else "right", overflow="fold")
    return table


def show_cells(cells: Cells) -> None:
    head, rows = cells
    table = new_table(*head)
    for row in rows:
        table.add_row(*row)
    plain_console().print(table)


def show_written(result: "Result | Comparison") -> None:
    """Where the results and the report are."""
    console = plain_console()
    seconds = result.manifest["timing"]["wall_s"]
    console.print(f"\nWritten to {result.folder} in {seconds:.1f} s", soft_wrap=True)
    page = result.folder / "report.html"
    if page.exists():
        console.print(f"Report: {page}", soft_wrap=True)


def show_importance(records: Sequence[Mapping[str, Any]]) -> None:
    """By factor, and then the features that matter most over all predictors, if it was measured."""
    measured = [record for record in records if "permutation" in record["importance"]]
    if not measured:
        return
    for level in ("factors", "features"):
        columns = {}
        for record in measured:
            for method, title in _IMPORTANCE_TITLES.items():
                values = record["importance"].get(method, {}).get(level)
                if values is not None:
                    columns[f"{record['predictor']}\n{title}"] = values
        table = new_table(f"Importance of {level}", *columns)
        for name in _most_important(list(columns.values())):
            cells = [number(column.get(name)) for column in columns.values()]
            table.add_row(name, *cells)
        plain_console().print("", table)


def _most_important(columns: Sequence[Mapping[str, float | None]]) -> list[str]:
    """The rows with the largest shares of their columns, summed over the columns."""
    shares: dict[str, float] = defaultdict(float)
    for column in columns:
        total = sum(abs(value or 0) for value in column.values()) or 1
        for name, value in column.items():
            shares[name] += (value or 0) / total
    return sorted(shares, key=shares.__getitem__, reverse=True)[:_MOST_IMPORTANCE_ROWS]
