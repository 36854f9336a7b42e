"""What `atmsim generate` prints."""

from atmsim.cli.console import plain_console
from atmsim.cli.display import show_tables, show_traffic
from atmsim.datasets.splits import Division
from atmsim.runs.result import Result


def show_dataset(result: Result) -> None:
    """The traffic, how it is split, and the tables."""
    console = plain_console()
    for label, error in result.failures.items():
        console.print(f"FAILED {label}: {error}", style="red")
    if result.was_already_complete:
        console.print(f"{result.folder} already holds this dataset, intact. Nothing was written.")
        return
    show_traffic(result.manifest)
    if "split" in result.manifest:
        division = Division.model_validate(result.manifest["split"])
        console.print("", division.describe(), *division.caveats, sep="\n", soft_wrap=True)
    show_tables(result)
