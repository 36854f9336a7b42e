"""The command `atmsim compare`."""

from typing import Annotated

import typer
from typer import Argument, Option

import atmsim
from atmsim.cli import arguments
from atmsim.cli.working import working


def compare(
    scenarios: Annotated[
        list[str],
        Argument(
            metavar="SCENARIO...",
            help="A scenario file, or a bundled scenario's name. Each of several is an option.",
        ),
    ],
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B",
            help="A key of the scenario, or CONTROLLER.KEY, with a value for each option. "
            "Several make a grid, and demand.scale draws the capacity curve.",
        ),
    ] = None,
    controllers: Annotated[
        list[str] | None,
        Option(
            "--controller",
            metavar="C",
            help="A registered name, file.py:Class or module:Class, or none. "
            "Each of several is an option.",
        ),
    ] = None,
    params: arguments.Params = None,
    runs: Annotated[
        int, Option(metavar="N", help="The number of days on which each option is flown.")
    ] = 12,
    delay_limit: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="The mean delay that marks the capacity, if demand.scale varies. [default: 4min]",
        ),
    ] = None,
    out: arguments.NewOut = None,
    overwrite: arguments.Overwrite = False,
    jobs: arguments.Jobs = None,
    scheduler: arguments.Scheduler = None,
    seed: arguments.Seed = None,
    duration: arguments.Duration = None,
    sets: arguments.Sets = None,
    demand: arguments.Demand = None,
    report: arguments.Report = True,
) -> None:
    """Fly options on the same days, and say how they differ. Repeat with --out to resume."""
    from atmsim.cli.compare_display import show_comparison

    with working():
        result = atmsim.compare(
            scenarios,
            vary=arguments.sweeps(vary, "--vary"),
            controllers=controllers or None,
            params=arguments.parameters(params),
            runs=runs,
            delay_limit=delay_limit,
            out=out,
            overwrite=overwrite,
            jobs=jobs,
            scheduler=scheduler,
            seed=seed,
            duration=duration,
            overrides=arguments.assignments("--set", sets),
            demand=demand,
            report=report,
        )
    show_comparison(result)
    raise typer.Exit(int(bool(result.failures)))
