"""What `atmsim compare` prints."""

from atmsim.cli.console import plain_console, show_cells, show_written
from atmsim.comparisons import tables, wording
from atmsim.runs.comparison import Comparison

_WIDTH_FOR_ONE_LINE = 130


def show_comparison(result: Comparison) -> None:
    """The tables, and last the findings in words, where a terminal leaves them in view."""
    console = plain_console()
    comparison = result.comparison_json
    console.print(f"{comparison['name']}: {wording.extent(comparison)}", style="bold")
    for title, text in wording.settings(comparison).items():
        console.print(f"{title}: {text}", soft_wrap=True)
    if result.was_already_complete:
        console.print(f"{result.folder} already held these runs, so none was flown again.")
    gap = " " if console.width >= _WIDTH_FOR_ONE_LINE else "\n"
    for title, cells in tables.text_tables(comparison, gap).items():
        console.print(f"\n{title}", style="bold", soft_wrap=True)
        show_cells(cells)
    console.print("", *wording.remarks(comparison), sep="\n", soft_wrap=True)
    for title, sentences in wording.conclusions(comparison).items():
        console.print(f"\n{title}", style="bold", soft_wrap=True)
        console.print(*(f"  {sentence}" for sentence in sentences), sep="\n", soft_wrap=True)
    show_written(result)
