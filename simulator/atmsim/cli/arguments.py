"""The options that commands share, and how their text is read."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from atmsim.errors import InputError

_PREDICTOR_FORMS = "A registered name, a model folder, file.py:Class or module:Class"

Source = Annotated[
    str, Argument(help="A scenario file, a bundled scenario's name, or a dataset folder.")
]
Predictor = Annotated[str, Argument(metavar="P", help=f"{_PREDICTOR_FORMS}.")]
Predictors = Annotated[
    list[str] | None,
    Option("--predictor", metavar="P", help=f"{_PREDICTOR_FORMS}, or none; repeatable."),
]
Controllers = Annotated[
    list[str] | None,
    Option(
        "--controller",
        metavar="C",
        help="A controller that gives clearances, or one that orders the landings: a registered "
        "name, file.py:Class or module:Class, or none; repeatable.",
    ),
]
Params = Annotated[
    list[str] | None,
    Option(
        "--param",
        metavar="P.KEY=VALUE",
        help="Change a setting of the predictor or controller P; repeatable.",
    ),
]
Metrics = Annotated[
    list[str] | None,
    Option("--metric", metavar="M", help="A metric of your own, as file.py:Class; repeatable."),
]
NewOut = Annotated[
    Path | None, Option(metavar="DIR", help="The folder to write. [default: a new one under runs/]")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a dataset that is already in --out.")
]
Jobs = Annotated[
    int | None, Option(metavar="N", help="The number of processes. [default: all cores]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Fly the runs on this Dask scheduler's cluster.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Replace the scenario's seed.")]
Duration = Annotated[
    str | None,
    Option(metavar="TIME", help="Replace the scenario's duration, as in 90min, 6h or 30d."),
]
Sets = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a scenario key, as in demand.scale=1.5; repeatable.",
    ),
]
Tables = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="The tables to write, as in flights,samples/approach; or all, or none.",
    ),
]
Importance = Annotated[
    bool, Option("--importance", help="Measure which features approach predictors depend on.")
]
Demand = Annotated[
    Path | None,
    Option(metavar="DATASET", help="Fly this dataset's real entries, runways and wind."),
]
Thresholds = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=LAT,LON,HEADING,ELEVATION_FT",
        help="A runway's threshold and its true heading; repeatable.",
    ),
]
RunwayFile = Annotated[
    Path | None, Option(metavar="FILE", help="A current runways.csv from OurAirports.")
]
Verbose = Annotated[bool, Option("--verbose", help="Print every metric, and the time taken.")]
Report = Annotated[bool, Option(help="Write an HTML report that opens offline.")]
TestFrom = Annotated[
    str | None,
    Option(metavar="DATE", help="Train on a dataset's traffic before this UTC date or time."),
]
Pretrain = Annotated[
    str | None,
    Option(
        metavar="SOURCE", help="Train first on this source, such as airports, and then fine-tune."
    ),
]
TrainFlights = Annotated[
    list[str] | None,
    Option(
        metavar="N",
        help="Train on only the last N training flights; 0 is pre-training alone. "
        "Several, as in 0,20,200,all, give a learning curve.",
    ),
]


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    """Read a repeated `KEY=VALUE` option.

    >>> assignments("--set", ["demand.scale=1.5"])
    {'demand.scale': '1.5'}
    """
    values = {}
    for text in given or ():
        key, sign, value = text.partition("=")
        if not key.strip() or not sign:
            raise InputError(f"{option} {text}: write it as KEY=VALUE")
        values[key.strip()] = value
    return values


def parameters(given: list[str] | None) -> dict[str, Any]:
    """Read `--param`, whose values are YAML."""
    texts = assignments("--param", given)
    return {name: _read_yaml(f"--param {name}", text) for name, text in texts.items()}


def sweeps(given: list[str] | None, option: str = "--sweep") -> dict[str, list[Any]]:
    """Read `--sweep` or `--vary`, whose values are lists without their brackets."""
    texts = assignments(option, given)
    if len(texts) < len(given or ()):
        raise InputError(f"{option} names a key twice; give all its values at once, as in KEY=A,B")
    return {key: _read_yaml(f"{option} {key}", f"[{text}]") for key, text in texts.items()}


def coordinates(option: str, given: list[str] | None, example: str) -> dict[str, list[float]]:
    """Read a repeated option whose values are numbers with commas between them."""
    found = {}
    for name, text in assignments(option, given).items():
        try:
            found[name] = [float(part) for part in text.split(",")]
        except ValueError:
            raise InputError(f"{option}: write it as {example}") from None
    return found


def runways(given: list[str] | None) -> dict[str, list[float]]:
    """Read the repeated `--runway` option."""
    return coordinates("--runway", given, "27L=51.465,-0.434,270,77")


def ranges(given: list[str] | None) -> dict[str, tuple[float, float]]:
    """Read `--draw`, whose values are `LOW..HIGH`."""
    found = {}
    for key, text in assignments("--draw", given).items():
        try:
            low, high = map(float, text.split(".."))
        except ValueError:
            raise InputError(f"--draw {key}={text}: write a range, as in 0.5..1.5") from None
        found[key] = (low, high)
    return found


def _read_yaml(option: str, text: str) -> Any:
    from atmsim.scenario.parsing import read_value

    return read_value(text, option, ("params",)).data
