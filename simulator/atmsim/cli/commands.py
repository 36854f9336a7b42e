"""Each command is a thin call of a function. The engine loads on use, so help comes at once."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import atmsim
from atmsim.cli import arguments
from atmsim.cli.compare_command import compare
from atmsim.cli.import_command import import_
from atmsim.cli.working import working
from atmsim.errors import InputError

app = typer.Typer(
    help="A discrete-event airspace simulator with plug-in predictors, scored in the loop.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        typer.echo(f"atmsim {version('atmsim')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Print the version, and exit.")
    ] = False,
) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Escape what cannot be printed.
        sys.stdout.reconfigure(errors="backslashreplace")


@app.command()
def run(
    source: arguments.Source,
    predictors: arguments.Predictors = None,
    controllers: arguments.Controllers = None,
    params: arguments.Params = None,
    metrics: arguments.Metrics = None,
    out: arguments.NewOut = None,
    overwrite: arguments.Overwrite = False,
    seed: arguments.Seed = None,
    duration: arguments.Duration = None,
    sets: arguments.Sets = None,
    tables: arguments.Tables = None,
    demand: arguments.Demand = None,
    batch: Annotated[
        bool, Option(help="Ask stateless predictors about many instants in one call.")
    ] = True,
    importance: arguments.Importance = False,
    report: arguments.Report = True,
    verbose: arguments.Verbose = False,
) -> None:
    """Simulate a scenario or replay a dataset, and score predictors on it."""
    from atmsim.cli.display import show_run

    with working():
        result = atmsim.run(
            source,
            predictors=predictors or None,
            controllers=controllers or None,
            params=arguments.parameters(params),
            metrics=metrics or (),
            out=out,
            overwrite=overwrite,
            seed=seed,
            duration=duration,
            overrides=arguments.assignments("--set", sets),
            tables=tables,
            demand=demand,
            batch=batch,
            importance=importance,
            report=report,
        )
    show_run(result, verbose)
    raise typer.Exit(int(bool(result.failures)))


@app.command()
def generate(
    scenario: Annotated[str, Argument(help="A scenario file, or a bundled scenario's name.")],
    out: arguments.Out,
    controllers: arguments.Controllers = None,
    params: arguments.Params = None,
    runs: Annotated[int | None, Option(metavar="N", help="The number of independent runs.")] = None,
    jobs: arguments.Jobs = None,
    scheduler: arguments.Scheduler = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="Fly each day once with each value of a key; repeatable."),
    ] = None,
    draw: Annotated[
        list[str] | None,
        Option(metavar="KEY=LOW..HIGH", help="Draw each day's value from this range; repeatable."),
    ] = None,
    overwrite: arguments.Overwrite = False,
    seed: arguments.Seed = None,
    duration: arguments.Duration = None,
    sets: arguments.Sets = None,
    tables: arguments.Tables = None,
    demand: arguments.Demand = None,
    csv: Annotated[bool, Option("--csv", help="Also write the tables as CSV, under csv/.")] = False,
) -> None:
    """Write a dataset of many runs. Repeat the command to resume."""
    from atmsim.cli.generate_display import show_dataset

    with working():
        result = atmsim.generate(
            scenario,
            out=out,
            controllers=controllers or None,
            params=arguments.parameters(params),
            runs=runs,
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            seed=seed,
            duration=duration,
            overrides=arguments.assignments("--set", sets),
            sweep=arguments.sweeps(sweep),
            draw=arguments.ranges(draw),
            tables=tables,
            demand=demand,
            csv=csv,
            announce=lambda size: print(f"Estimated size: {size / 1e6:,.1f} MB", file=sys.stderr),
        )
    show_dataset(result)
    raise typer.Exit(int(bool(result.failures)))


app.command()(compare)
app.command("import")(import_)


@app.command()
def train(
    predictor: arguments.Predictor,
    source: arguments.Source,
    out: arguments.Out,
    params: arguments.Params = None,
    sets: arguments.Sets = None,
    test_from: arguments.TestFrom = None,
    train_flights: Annotated[
        str | None, Option(metavar="N", help="Train on only the last N training flights.")
    ] = None,
) -> None:
    """Train a predictor, or fine-tune a saved model, and save it as a model folder."""
    with working():
        folder = atmsim.train(
            predictor,
            source,
            out=out,
            params=arguments.parameters(params),
            overrides=arguments.assignments("--set", sets),
            test_from=test_from,
            train_flights=train_flights,
        )
    print(f"Saved. Use it with --predictor {folder}")


@app.command()
def bench(
    source: Annotated[
        str, Argument(help="A scenario, a dataset folder, a study file, or `suite`.")
    ],
    task: Annotated[
        str | None,
        Option(
            metavar="T",
            help="Score only approach, trajectory, phase or conflict, or in the suite resolution.",
        ),
    ] = None,
    predictors: arguments.Predictors = None,
    controllers: arguments.Controllers = None,
    params: arguments.Params = None,
    metrics: arguments.Metrics = None,
    out: arguments.NewOut = None,
    overwrite: arguments.Overwrite = False,
    runs: Annotated[
        int | None, Option(metavar="N", help="The number of a scenario's runs to test on.")
    ] = None,
    seed: arguments.Seed = None,
    duration: arguments.Duration = None,
    sets: arguments.Sets = None,
    split: Annotated[
        str,
        Option(metavar="NAME", help="Score on `validation` while tuning, and `test` at the end."),
    ] = "test",
    test: Annotated[
        str | None, Option(metavar="SOURCE", help="Test on this other scenario or dataset.")
    ] = None,
    test_from: arguments.TestFrom = None,
    leave_one_flight_out: Annotated[
        bool, Option("--leave-one-flight-out", help="Test each flight with a model of the others.")
    ] = False,
    pretrain: arguments.Pretrain = None,
    train_flights: arguments.TrainFlights = None,
    importance: arguments.Importance = False,
    report: arguments.Report = True,
    shift: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE", help="Also test, without retraining, with this value; repeatable."
        ),
    ] = None,
    verbose: arguments.Verbose = False,
) -> None:
    """Train predictors, score them on the same questions, and rank them."""
    from atmsim.cli.rankings import show_bench, show_study
    from atmsim.cli.suite_display import show_suite
    from atmsim.scenario.study import is_study

    with working():
        if is_study(source):
            numbers = (runs, seed, pretrain, train_flights or None)
            others = (task, controllers, duration, sets, test, test_from, shift)
            flags = (leave_one_flight_out, importance, split != "test")
            if any(each is not None for each in numbers) or any(others) or any(flags):
                raise InputError(
                    f"{source}: a study sets its own options; only --predictor, --param, "
                    "--metric and --out apply"
                )
            result = atmsim.study(
                source,
                predictors=predictors or None,
                params=arguments.parameters(params),
                metrics=metrics or (),
                out=out,
                overwrite=overwrite,
                report=report,
            )
        else:
            result = atmsim.bench(
                source,
                task=task,
                predictors=predictors or None,
                controllers=controllers or None,
                params=arguments.parameters(params),
                metrics=metrics or (),
                out=out,
                overwrite=overwrite,
                runs=runs,
                seed=seed,
                duration=duration,
                overrides=arguments.assignments("--set", sets),
                split=split,
                test=test,
                test_from=test_from,
                leave_one_flight_out=leave_one_flight_out,
                pretrain=pretrain,
                train_flights=train_flights or None,
                importance=importance,
                report=report,
                shifts=[arguments.assignments("--shift", [each]) for each in shift or ()],
            )
    if "study" in result.scores_json:
        show_study(result, verbose)
    elif "suite" in result.scores_json:
        show_suite(result, verbose)
    else:
        show_bench(result, verbose)
    raise typer.Exit(int(bool(result.failures)))


@app.command()
def calibrate(
    dataset: Annotated[
        Path, Argument(help="A dataset with arrivals, from import or a simulation.")
    ],
    out: Annotated[Path, Option(metavar="FILE.yaml", help="The scenario to write.")],
    airport: Annotated[
        str | None,
        Option(metavar="ICAO", help="The airport's code, if the dataset does not name it."),
    ] = None,
    runway: arguments.Thresholds = None,
    fix: Annotated[
        list[str] | None,
        Option(metavar="NAME=LAT,LON", help="The place of an entry fix in the log; repeatable."),
    ] = None,
    test_from: Annotated[
        str | None,
        Option(metavar="DATE", help="Fit only to the traffic before this UTC date or time."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the scenario and its report.")
    ] = False,
    report: arguments.Report = True,
) -> None:
    """Make a twin: a scenario that is fitted to an airport's arrivals."""
    from atmsim.cli.display import show_twin

    with working():
        twin = atmsim.calibrate(
            dataset,
            out=out,
            airport=airport,
            runways=arguments.runways(runway),
            fixes=arguments.coordinates("--fix", fix, "BIG=51.331,0.035"),
            test_from=test_from,
            overwrite=overwrite,
            report=report,
        )
    show_twin(twin)


@app.command()
def report(
    folder: Annotated[Path, Argument(help="A dataset folder.")],
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE.html", help="The page to write. [default: report.html in the dataset]"
        ),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file in --out.")] = False,
    flight: Annotated[
        str | None,
        Option(
            metavar="CALLSIGN", help="Open the replay on this flight, and cover the time around it."
        ),
    ] = None,
) -> None:
    """Write one offline page about a dataset, with a radar replay."""
    with working():
        page = atmsim.report(folder, out=out, overwrite=overwrite, flight=flight)
    print(f"Report: {page}")


@app.command()
def check(predictor: arguments.Predictor, params: arguments.Params = None) -> None:
    """Test that a predictor or a controller keeps the rules for plug-ins."""
    with working():
        findings = atmsim.check(predictor, params=arguments.parameters(params))
    for name, problem in findings:
        print(f"FAILED  {name}: {problem}" if problem else f"ok      {name}")
    raise typer.Exit(int(any(problem for _, problem in findings)))


@app.command()
def new(
    task: Annotated[
        str,
        Argument(
            help="What to write: approach, trajectory, phase, conflict, controller, sequence or "
            "airport."
        ),
    ],
    name: Annotated[
        str, Argument(help="A plug-in's name, such as my-model, or an airport's code.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="Where to write. [default: the folder NAME, or NAME.yaml]"),
    ] = None,
    runway: arguments.Thresholds = None,
    runways: arguments.RunwayFile = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an airport's scenario file.")
    ] = False,
) -> None:
    """Write a working plug-in package, or a scenario for any airport."""
    with working():
        path = atmsim.new(
            task,
            name,
            out=out,
            runways=arguments.runways(runway),
            runway_file=runways,
            overwrite=overwrite,
        )
    if task == "airport":
        print(f"Written. Next: atmsim run {path}")
    else:
        print(f"Written. Next: pip install -e {path.absolute()} && atmsim check {task}.{name}")


@app.command("list")
def list_() -> None:
    """Show the bundled scenarios and the installed plug-ins."""
    from atmsim.cli.catalogue import show_catalogue

    show_catalogue()
