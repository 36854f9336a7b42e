"""The command line. The engine is imported inside each command, so that help comes at once."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from atmsim.errors import InputError, SimulationError

app = typer.Typer(
    help="A discrete-event airspace simulator with plug-in predictors, scored in the loop.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _never_fail_on_a_name() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def run(
    source: Annotated[
        str, typer.Argument(help="A scenario file, a bundled scenario's name, or a dataset folder.")
    ],
    predictor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="P",
            help="A registered name, file.py:Class, module:Class or none. "
            "Replaces the scenario's list; repeatable.",
        ),
    ] = None,
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="P.KEY=VALUE", help="Set a predictor's parameter; repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write. [default: a new one under runs/]"),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a dataset that is already in --out.")
    ] = False,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Replace the scenario's seed.")
    ] = None,
    duration: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Replace the scenario's duration, as in 90min, 6h or 30d."
        ),
    ] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Set a scenario value, as in demand.scale=1.5; repeatable.",
        ),
    ] = None,
    tables: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help="The tables to write, as in flights,tracks, or none. [default: all]",
        ),
    ] = None,
    batch: Annotated[
        bool, typer.Option(help="Give stateless predictors many instants in one call.")
    ] = True,
) -> None:
    """Simulate a scenario or replay a dataset, scoring predictors on the way."""
    from atmsim.cli.display import progress_bar, show_result

    with _errors_as_messages(), progress_bar() as progress:
        import atmsim
        from atmsim.scenario.document import read_value

        params = {
            name: read_value(text, f"--param {name}", ("params",)).data
            for name, text in _assignments("--param", param).items()
        }
        result = atmsim.run(
            source,
            predictors=predictor or None,
            params=params,
            out=out,
            overwrite=overwrite,
            seed=seed,
            duration=duration,
            overrides=_assignments("--set", set_),
            tables=tables,
            batch=batch,
            progress=progress,
        )
    show_result(result)
    if result.failures:
        raise typer.Exit(1)


@app.command("list")
def list_() -> None:
    """Show the bundled scenarios and the installed predictors."""
    from atmsim.cli.display import show_catalogue

    show_catalogue()


def _assignments(option: str, given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if not text.partition("=")[0].strip() or "=" not in text:
            raise InputError(f"{option} {text}: write it as KEY=VALUE")
    return {text.partition("=")[0].strip(): text.partition("=")[2] for text in given or ()}


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        _stop(str(error), 2)
    except (SimulationError, OSError) as error:
        _stop(str(error), 1)


def _stop(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise typer.Exit(status)
