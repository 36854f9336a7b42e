"""`atmsim compare`: fly several options on the same days, and say how they differ."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any

from atmsim.comparisons.measuring import measure_run
from atmsim.comparisons.summary import SCALE, FlownOption, summarise
from atmsim.datasets.folder import REPORT, DatasetFolder, as_json
from atmsim.datasets.manifest import COMPARISON
from atmsim.errors import InputError
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.experiments.sources import Runs
from atmsim.experiments.writing import manifest_header
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command, elapsed_s
from atmsim.runs.compared_options import Option, build_options, differing_keys
from atmsim.runs.comparison import Comparison
from atmsim.runs.controlling import Controllers, identity_of, jobs_allowed_by
from atmsim.runs.options import MOST_RUNS, as_list, check_runs, parse_hours, scenario_changes
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.reporting import add_report
from atmsim.runs.resuming import FlownRun, fly_missing_runs, job_hash
from atmsim.runs.workers import check_jobs, open_pool
from atmsim.scenario import Scenario
from atmsim.units import HOUR, MINUTE
from atmsim.world.clock import Clock

_USUAL_DELAY_LIMIT_S = 4 * MINUTE


@command
def compare(
    scenario: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    controllers: Controllers | Sequence[Controllers] = None,
    params: Mapping[str, Any] | None = None,
    runs: int = 12,
    delay_limit: str | timedelta | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    demand: str | PathLike[str] | None = None,
    report: bool = True,
    progress: Listener | None = None,
) -> Comparison:
    """Fly each option on the same days, and measure how it differs from the first.

    The options are all combinations of the scenarios, the controllers and the varied values.
    The same call, with the same `out`, resumes one that stopped.

    Args:
        scenario: A file or a bundled name, or a list of them.
        vary: Keys of the scenario, or parameters as `CONTROLLER.KEY`, and the values of each.
        controllers: Each is an option. A list inside the list is flown together, as one option.
        runs: How many days each option is flown on.
        delay_limit: With `demand.scale` varied, the mean delay that marks the capacity, as in
            `10min`. By default 4 minutes.
        jobs: Processes on this machine. By default one for each core.
        scheduler: The address of a Dask scheduler, to use in place of this machine's cores.
        overrides: Values for all options, by their dotted keys.

    The other arguments are those of `run`.

    >>> found = compare("sector", controllers=["none", "enroute.mvp"], runs=5, jobs=1, report=False)
    >>> found.differences.filter(metric="separation_losses")["resolved"].item()
    True
    """
    check_runs(runs)
    check_jobs(jobs, scheduler)
    vary = vary or {}
    scenarios = as_list(scenario)
    destination = dataset_destination(out, overwrite, [*scenarios, demand], may_resume=True)
    limit_s = _delay_limit_s(delay_limit, vary)
    changes = scenario_changes(overrides, seed, duration)
    choices = as_list(controllers) or [None]
    options = build_options(scenarios, choices, vary, changes, params or {}, demand)
    first = options[0].runs.loaded
    count = runs * len(options)
    if count * math.ceil(first.scenario.duration_h / 24) > MOST_RUNS:
        raise InputError(f"the runs of all options together may cover at most {MOST_RUNS:,} days")
    plug_ins = [each for option in options for each in option.runs.controllers or ()]
    jobs = jobs_allowed_by(plug_ins, jobs, scheduler)

    def job_of(number: int) -> tuple[int, Runs]:
        day, option = divmod(number, len(options))
        return number, options[option].on_day(first.scenario.seed, day)

    header = manifest_header(first.name) | _describe_options(options)
    settings = [each.runs.loaded.scenario.model_dump_json() for each in options]
    identities = [identity_of(each) for each in plug_ins]
    header["job"] = job_hash([runs, header["options"], settings, identities])
    with open_pool(jobs, scheduler, count) as pool, DatasetFolder(destination, header) as folder:
        earlier = folder.complete_manifest
        if earlier:
            flown = earlier["runs"]
        else:
            report_stage("Comparing")
            flown = fly_missing_runs(folder, pool, _fly_run, job_of, count, "Comparing")
        content = _content(options, flown, limit_s) | {"fixed": _as_text(changes, params, demand)}
        # It is written again for a complete folder too, since the limit of delay may be new.
        folder.store_file(COMPARISON, as_json(content))
        timing = earlier["timing"] if earlier else {"wall_s": elapsed_s()}
        manifest = folder.finish({"tables": {}, "runs": flown, "timing": timing})
    result = Comparison(folder.path, manifest, content, was_already_complete=bool(earlier))
    if report:
        add_report(result)
    elif earlier and earlier["hashes"] != manifest["hashes"]:
        (folder.path / REPORT).unlink(missing_ok=True)  # It would show the old limit.
    return result


def _delay_limit_s(limit: str | timedelta | None, vary: Mapping[str, Sequence[Any]]) -> float:
    if limit is None:
        return _USUAL_DELAY_LIMIT_S
    if SCALE not in vary:
        raise InputError(f"--delay-limit has no effect without --vary {SCALE}=A,B")
    limit_s = round(parse_hours(limit, "--delay-limit") * HOUR, 3)
    if limit_s <= 0:
        raise InputError("--delay-limit should be more than 0")
    return limit_s


def _describe_options(options: Sequence[Option]) -> dict[str, Any]:
    """The manifest's entries from which each option could be flown again."""
    scenarios = _first_of_each_file(options)
    return {
        "options": [option.values for option in options],
        "scenarios": {name: each.model_dump(mode="json") for name, each in scenarios.items()},
    }


def _first_of_each_file(options: Sequence[Option]) -> dict[str, Scenario]:
    """By the name that it was given by, each scenario as its first option flies it."""
    scenarios: dict[str, Scenario] = {}
    for option in options:
        loaded = option.runs.loaded
        scenarios.setdefault(option.values.get("scenario", loaded.name), loaded.scenario)
    return scenarios


def _fly_run(job: tuple[int, Runs]) -> FlownRun:
    number, runs = job
    feed = runs.feed(0)
    assert isinstance(feed, ControlledRun)
    return {"run": number} | measure_run(feed), {}


def _content(
    options: Sequence[Option], flown: Sequence[Mapping[str, Any]], limit_s: float
) -> dict[str, Any]:
    """The content of `comparison.json`. `flown` has the runs of each day in turn."""
    results = []
    for number, option in enumerate(options):
        own_runs = flown[number :: len(options)]
        scale = None
        if SCALE in option.values:
            scale = option.runs.scenario_of(0).scenario.demand.scale
        results.append(FlownOption(option.label, option.values, own_runs, scale, option.curve))
    first = options[0].runs.loaded
    about = {
        "name": first.name,
        "description": first.scenario.description,
        "local_start": _local_start(first.scenario),
        "duration_h": first.scenario.duration_h,
        "seed": first.scenario.seed,
        "notes": [*_notes_on_files(options), *_caveats(options)],
    }
    return about | summarise(results, limit_s)


def _local_start(scenario: Scenario) -> str:
    """The time of day at which every run starts, in the zone of closures, storms and demand."""
    clock = Clock(scenario)
    minutes = round(clock.local_day(clock.start_s)[1] / MINUTE)
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _notes_on_files(options: Sequence[Option]) -> Iterator[str]:
    """What each further scenario file changes, since that is all that its differences measure."""
    (first_name, first), *others = _first_of_each_file(options).items()
    for name, scenario in others:
        keys = ", ".join(differing_keys(scenario, first)) or "nothing that is flown"
        yield f"{name} differs from {first_name} in {keys}."
        if scenario.seed != first.seed:
            yield f"{name} is flown with the seed of {first_name}, so that both meet the same days."


def _caveats(options: Sequence[Option]) -> Iterator[str]:
    scenarios = [option.runs.loaded.scenario for option in options]
    if any(each.demand.flights for each in scenarios):
        yield "Every run has the same supplied flights, so the intervals hold only for those."
    if len({(each.separation.radar_km, each.separation.vertical_m) for each in scenarios}) > 1:
        yield "The minima differ, and each option's losses of separation are against its own."
    lengths_m = defaultdict(set)
    for scenario in scenarios:
        for name, runway in scenario.airspace.runways.items():
            lengths_m[name].add(runway.length_m)
    if any(len(each) > 1 for each in lengths_m.values()):
        yield (
            "A runway's length differs. No aircraft is too large for a runway here: on a short one "
            "it speeds up and brakes harder, so a shorter runway can seem better."
        )


def _as_text(
    changes: Mapping[str, Any],
    params: Mapping[str, Any] | None,
    demand: str | PathLike[str] | None,
) -> dict[str, str]:
    """What was set for all options, besides the seed and the duration."""
    fixed = {key: changes[key] for key in changes if key not in ("seed", "duration_h")}
    fixed |= params or {}
    if demand:
        fixed["real demand"] = demand
    return {key: str(value) for key, value in fixed.items()}
