"""What commands print: progress on standard error, results on standard output."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import polars as pl

    from atmsim import Result

_SHOWN_PREFIXES = (
    "mae_s", "rmse_s", "p95_s", "adjusted_r2", "coverage_80", "horizontal_m", "vertical_m",
    "accuracy", "macro_f1", "transition_delay_s", "flips_per_flight",
    "false_alarm_rate", "miss_rate", "brier", "log_loss", "roc_auc", "zone_entry_rate",
    "entries_per", "unasked", "unwarned", "false_alerts", "warning_time_s",
)  # fmt: skip


def _console(stderr: bool = False) -> Console:
    # Names come from users' files, so nothing is read as markup.
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


@contextmanager
def progress_bar() -> Iterator[
    Callable[[str, float, Mapping[str, tuple[str, float | None]]], None]
]:
    console = _console(stderr=True)
    bar = Progress(
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
    )
    job = bar.add_task("Starting (the first run compiles for about 30 s)", total=None)
    live = Live(bar, console=console, transient=True, redirect_stdout=False)

    def show(stage: str, share: float, scores: Mapping[str, tuple[str, float | None]]) -> None:
        bar.update(job, description=stage, total=1, completed=share)
        lines = (
            Text(f"  {name}  {metric} {_number(value)}") for name, (metric, value) in scores.items()
        )
        live.update(Group(bar, *lines))

    with live if console.is_terminal else nullcontext():
        yield show


def show_result(result: "Result") -> None:
    console, manifest = _console(), result.manifest
    scenario = manifest["scenario"]
    console.print(
        f"{manifest['name']}: {scenario['duration_h']:g} h, seed {scenario['seed']}", style="bold"
    )
    console.print(_traffic_table(manifest))
    timings = manifest["timing"]["seconds_per_question"]
    for record in result.records:
        counts = ", ".join(
            f"{record[name]:,} {name}"
            for name in ("asked", "answered", "abstained", "failed", "censored")
        )
        seconds = timings[record["predictor"]]
        console.print(Text.assemble("\n", (record["predictor"], "bold"), f"  {counts}"))
        if record["error"]:
            console.print(f"  FAILED: {record['error']}", style="red")
        if record["answered"]:
            console.print(_score_table(record, seconds))
        wants_matrix = (
            record["task"] == "conflict" and scenario["tasks"]["conflict"]["print_matrix"]
        )
        if wants_matrix and record["answered"] and "answers" in manifest["tables"]:
            console.print("", _matrix_table(result.conflict_matrix(record["predictor"])))
    console.print(
        f"\nWritten to {result.folder} in {manifest['timing']['wall_s']:.1f} s", soft_wrap=True
    )


def show_catalogue() -> None:
    from atmsim.evaluation.registry import registered
    from atmsim.scenario import bundled_scenarios, load_scenario

    scenarios, predictors = _table("Scenario", "", left=2), _table("Predictor", "From", left=2)
    for name, path in bundled_scenarios().items():
        scenarios.add_row(name, load_scenario(path).scenario.description)
    for name, point in sorted(registered().items()):
        predictors.add_row(name, point.value)
    _console().print(scenarios, "", predictors)


def _table(*headers: str, left: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < left else "right", overflow="fold")
    return table


def _traffic_table(manifest: Mapping[str, Any]) -> Table:
    traffic, table = manifest["traffic"], _table("", "", left=2)
    if "pairs" in traffic:
        shares = (
            f"{100 * traffic[f'{name}_share']:.1f} % {name}"
            for name in ("conflict", "borderline")
            if traffic[f"{name}_share"] is not None
        )
        table.add_row("Encounters", "; ".join([f"{traffic['pairs']:,} pairs", *shares]))
        return table
    flights = [
        f"{traffic[kind]:,} {kind}"
        for kind in ("arrivals", "departures", "enroute")
        if traffic[kind]
    ]
    table.add_row(
        "Traffic",
        f"{', '.join(flights) or 'no flights'}; {manifest['aircraft_seconds']:,} aircraft-seconds",
    )
    if traffic["arrivals"]:
        minutes = {name: _minutes(value) for name, value in traffic.items() if name.endswith("_s")}
        table.add_row(
            "Approach time",
            "mean {approach_mean_s}, standard deviation {approach_sd_s}".format(**minutes),
        )
        delay = "mean {delay_mean_s}, longest {delay_max_s}".format(**minutes)
        table.add_row(
            "Delay inside",
            f"{delay}; held: {traffic['held']:,}; go-arounds: {traffic['go_arounds']:,}",
        )
        table.add_row(
            "Wait outside",
            "mean {outside_wait_mean_s}, longest {outside_wait_max_s}".format(**minutes),
        )
    if traffic["runway_wait_mean_s"] is not None:
        table.add_row("Wait for take-off", f"mean {_minutes(traffic['runway_wait_mean_s'])}")
    if traffic["arrivals"] or traffic["departures"]:
        table.add_row("Losses of separation", f"{len(traffic['separation_losses']):,} pairs")
    return table


def _score_table(record: Mapping[str, Any], seconds: float) -> Table:
    baseline = record["baseline"]
    is_compared = (
        baseline["metrics"] != record["metrics"] or baseline["predictor"] != record["predictor"]
    )
    table = _table("", "score", "95 % interval", *[baseline["predictor"]] * is_compared)
    for name, estimate in record["metrics"].items():
        if name.startswith(_SHOWN_PREFIXES) and estimate["value"] is not None:
            interval = (
                ""
                if estimate["low"] is None
                else f"{_number(estimate['low'])} to {_number(estimate['high'])}"
            )
            beside = [_number(baseline["metrics"][name]["value"])] * is_compared
            table.add_row(name, _number(estimate["value"]), interval, *beside)
    table.add_row("time per question", f"{_number(seconds * 1e6)} us")
    return table


def _matrix_table(matrix: "pl.DataFrame") -> Table:
    table = _table("Probability of entry", *matrix.columns[1:])
    for name, *chances in matrix.rows():
        table.add_row(
            name, *("" if p is None else f"{p:.3f}" + (" !" if p >= 0.5 else "  ") for p in chances)
        )
    return table


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return (
        f"{value:,.0f}"
        if abs(value) >= 100
        else f"{value:.1f}"
        if abs(value) >= 10
        else f"{value:.3f}"
    )


def _minutes(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds / 60:.1f} min"
