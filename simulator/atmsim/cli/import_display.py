"""What `atmsim import` prints."""

from typing import TYPE_CHECKING

from atmsim.cli.console import new_table, plain_console
from atmsim.cli.display import show_tables, show_traffic

if TYPE_CHECKING:
    from atmsim import Result


def show_import(result: "Result") -> None:
    """Print the traffic that was found, how the files were read, and the tables written."""
    recording = result.manifest["import"]
    traffic = result.manifest["traffic"]
    files = recording["files"]
    show_traffic(result.manifest)
    table = new_table("", "", left=2)
    row_count = sum(file["rows"] for file in files)
    formats = ", ".join(dict.fromkeys(file["format"] for file in files))
    table.add_row("Read", f"{row_count:,} rows of {formats}, from {len(files):,} file(s)")
    units = dict.fromkeys(
        f"{name} in {unit}"
        for file in files
        for name, unit in file["units"].items()
        if unit != "deg"
    )
    if units:
        table.add_row("Units", ", ".join(units))
    if "go_arounds" in traffic:
        table.add_row("Go-arounds", f"{traffic['go_arounds']:,}")
    for title in ("dropped", "mended"):
        for fault, count in recording[title].items():
            table.add_row(title.title(), f"{count:,} {fault}")
    for note in recording["notes"]:
        table.add_row("Note", note)
    for task, reason in recording["skipped"].items():
        table.add_row("Skipped", f"{task}: {reason}")
    plain_console().print("", table)
    show_tables(result)
