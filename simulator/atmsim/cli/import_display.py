"""What `atmsim import` prints."""

from typing import TYPE_CHECKING

from atmsim.cli.console import new_table, plain_console
from atmsim.cli.display import show_tables, show_traffic

if TYPE_CHECKING:
    from atmsim import Result


def show_import(result: "Result") -> None:
    console, recording = plain_console(), result.manifest["import"]
    show_traffic(result.manifest)
    table, files = new_table("", "", left=2), recording["files"]
    formats = ", ".join(dict.fromkeys(each["format"] for each in files))
    table.add_row(
        "Read",
        f"{sum(each['rows'] for each in files):,} rows of {formats}, from {len(files):,} file(s)",
    )
    units = (
        f"{name} in {unit}"
        for each in files
        for name, unit in each["units"].items()
        if unit != "deg"
    )
    table.add_row("Units", ", ".join(dict.fromkeys(units)))
    for title in ("dropped", "mended"):
        for fault, count in recording[title].items():
            table.add_row(title.title(), f"{count:,} {fault}")
    for note in recording["notes"]:
        table.add_row("Note", note)
    for task, reason in recording["skipped"].items():
        table.add_row("Skipped", f"{task}: {reason}")
    console.print("", table)
    show_tables(result)
