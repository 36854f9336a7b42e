"""What `atmsim run`, `generate` and `calibrate` print."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.table import Table

from atmsim.cli.console import new_table, plain_console, show_cells, show_written
from atmsim.formatting import by_column, extent, traffic
from atmsim.metric_glossary import describe_metric

if TYPE_CHECKING:
    import polars as pl

    from atmsim import Result
    from atmsim.runs.calibrating import Calibration


def show_run(result: "Result", verbose: bool) -> None:
    """The traffic and the leaderboard, which by default fit on one screen."""
    from atmsim.cli.rankings import show_scores

    show_traffic(result.manifest)
    _show_conflict_matrices(result)
    show_scores(result, verbose)
    show_written(result)


def show_twin(twin: "Calibration") -> None:
    console = plain_console()
    console.print(twin.description, style="bold")
    titled = {
        source: {describe_metric("twin", name).axis_title: value for name, value in figures.items()}
        for source, figures in twin.figures.items()
    }
    show_cells(by_column(titled))
    console.print(f"\nWritten to {twin.scenario}", soft_wrap=True)
    if twin.report:
        console.print(f"Report: {twin.report}", soft_wrap=True)


def show_tables(result: "Result") -> None:
    table = new_table("Table", "Rows")
    for name, each in result.manifest["tables"].items():
        table.add_row(name, f"{each['rows']:,}")
    plain_console().print("", table)
    show_written(result)


def show_traffic(manifest: Mapping[str, Any]) -> None:
    console = plain_console()
    console.print(f"{manifest['name']}: {extent(manifest)}", style="bold")
    table = new_table("", "", left=2)
    for title, text in traffic(manifest).items():
        table.add_row(title, text)
    console.print(table)


def _show_conflict_matrices(result: "Result") -> None:
    """Each pair's first probability, if the scenario asks for that with `print_matrix`."""
    manifest = result.manifest
    is_wanted = manifest["scenario"]["tasks"]["conflict"]["print_matrix"]
    if not is_wanted or "answers" not in manifest["tables"]:
        return
    about_pairs = result.answers.drop_nulls("other_flight_id").filter(status="answered")
    for predictor in about_pairs["predictor"].unique(maintain_order=True):
        plain_console().print(f"\n{predictor}", style="bold")
        plain_console().print(_matrix_table(result.conflict_matrix(predictor)))


def _matrix_table(matrix: "pl.DataFrame") -> Table:
    table = new_table("Probability of entry", *matrix.columns[1:])
    for callsign, *chances in matrix.rows():
        cells = [_chance_cell(chance) for chance in chances]
        table.add_row(callsign, *cells)
    return table


def _chance_cell(chance: float | None) -> str:
    if chance is None:
        return ""
    alert_mark = "!" if chance >= 0.5 else " "
    return f"{chance:.3f} {alert_mark}"
