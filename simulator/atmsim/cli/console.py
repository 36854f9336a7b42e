"""Tables for standard output."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from atmsim.formatting import Cells, number

if TYPE_CHECKING:
    from atmsim import Result


def plain_console(stderr: bool = False) -> Console:
    # Names come from users' files, so nothing is read as markup.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


def new_table(*headers: str, left: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < left else "right", overflow="fold")
    return table


def show_cells(cells: Cells) -> None:
    table = new_table(*cells[0])
    for row in cells[1]:
        table.add_row(*row)
    plain_console().print(table)


def microseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e6:,.1f} us"


def show_written(result: "Result") -> None:
    seconds = result.manifest["timing"]["wall_s"]
    plain_console().print(f"\nWritten to {result.folder} in {seconds:.1f} s", soft_wrap=True)
    if (page := result.folder / "report.html").exists():
        plain_console().print(f"Report: {page}", soft_wrap=True)


def show_importance(records: Sequence[Mapping[str, Any]]) -> None:
    """By factor, and then the features that matter most over all predictors."""
    titles = {"published": "the paper's Gini", "gini": "Gini", "permutation": "+ mae_s"}
    for level in ("factors", "features"):
        columns = {
            f"{record['predictor']}\n{title}": record["importance"][method][level]
            for record in records
            for method, title in titles.items()
            if "permutation" in record["importance"]
            and level in record["importance"].get(method, {})
        }
        shares = defaultdict[str, float](float)
        for values in columns.values():
            total = sum(abs(each or 0) for each in values.values()) or 1
            for name, value in values.items():
                shares[name] += (value or 0) / total
        table = new_table(f"Importance of {level}", *columns)
        for name in sorted(shares, key=shares.__getitem__, reverse=True)[:17]:
            table.add_row(name, *(number(each.get(name)) for each in columns.values()))
        if columns:
            plain_console().print("", table)
