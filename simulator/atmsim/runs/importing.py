"""`atmsim import`: write users' recorded traffic as a dataset."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.feed import LONGEST_SLICE_S, span
from atmsim.datasets.folder import DatasetFolder
from atmsim.datasets.manifest import describe_runs
from atmsim.datasets.parts import PartWriter
from atmsim.datasets.recorded import Recording, is_out_of_reach
from atmsim.datasets.replay import Dataset
from atmsim.datasets.splits import GAP_S, SampleSplitter, find_time_cuts
from atmsim.datasets.summary import summarise
from atmsim.datasets.tables import APPROACH_S, unix_seconds
from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.open_questions import samples_table
from atmsim.evaluation.scorer import Scorer
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import division_of
from atmsim.experiments.writing import manifest_header, write_run
from atmsim.geometry.frame import REACH_M
from atmsim.importing.airport_lists import AirportNames, find_airports
from atmsim.importing.airports import Airport, to_record
from atmsim.importing.arrival_logs import import_log
from atmsim.importing.fields import ARRIVALS, RECORDER, TRACKS
from atmsim.importing.files import list_files
from atmsim.importing.idle_options import refuse_idle_options
from atmsim.importing.imported import Imported
from atmsim.importing.options import ReadOptions
from atmsim.importing.reading import ReadFiles, read_files
from atmsim.importing.recorder_frames import import_frames
from atmsim.importing.tracks import import_tracks
from atmsim.progress import Listener, report_stage, step_of
from atmsim.runs.command import command, elapsed_s
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.result import Result
from atmsim.scenario import Scenario
from atmsim.scenario.schema import LONGEST_RUN_H
from atmsim.tasks import TASKS
from atmsim.units import HOUR, KM, NM

_ROWS_AT_ONCE = 100_000
_DEFAULT_RING_NM = 40
_DESCRIPTIONS = {
    TRACKS: "Recorded tracks",
    ARRIVALS: "Recorded arrivals",
    RECORDER: "Recorded frames",
}
_RECORDED_FIGURES = ("arrivals", "departures", "enroute", "approach_mean_s", "approach_sd_s")


@command
def import_traffic(
    files: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    out: str | PathLike[str],
    airport: AirportNames | None = None,
    ring_nm: float | None = None,
    runways: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    phases: Mapping[str, str] | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    samples: bool = False,
    overwrite: bool = False,
    progress: Listener | None = None,
) -> Result:
    """Turn tracks, an arrival log or recorder frames into a dataset. See `manifest["import"]`.

    Args:
        files: CSV, Parquet, JSON, Excel or BaseStation files, plain or gzipped, or folders of them.
        airport: A code, or a latitude and longitude; or a list of those. Arrivals in tracks are
            found there, and the dataset is centred on the first.
        ring_nm: Approach time starts this far from the airport. By default it is 40.
        runways: A copy of OurAirports' runways.csv, to use in place of the list of 2022.
        columns: The header of each field, as `{"altitude": "Hoehe"}`. An empty one leaves it out.
        units: The unit of each field, as `{"altitude": "m"}`.
        phases: What a recorder's own phase names mean, as `{"approach": "descent"}`.
        timezone: The zone of times that have no offset, as `"Asia/Shanghai"`.
        date_order: The order of day, month and year: `"dmy"`, `"mdy"` or `"ymd"`.
        decimal: The decimal mark.
        encoding: The encoding of text files.
        samples: Also write each task's questions and labels.
    """
    if ring_nm is not None and not 12 <= ring_nm <= 300:
        raise InputError("--ring-nm should be from 12 to 300")
    options = ReadOptions(
        columns or {}, units or {}, phases or {}, timezone, date_order, decimal, encoding
    )
    runway_file = None if runways is None else Path(runways)
    found = list_files([files] if isinstance(files, str | PathLike) else files)
    paths = [*found, runway_file] if runway_file else list(found)
    destination = dataset_destination(out, overwrite, paths)
    airports = [] if airport is None else find_airports(airport, runway_file)
    read = read_files(found, options, lambda share: report_stage("Reading", share))
    refuse_idle_options(read, options, bool(airports), ring_nm is not None, bool(runway_file))
    if airports and read.kind == TRACKS:
        ring_nm = ring_nm or _DEFAULT_RING_NM
    report_stage("Cleaning", 0)
    imported = _import_rows(read, options, airports, ring_nm, runway_file)
    scenario = _scenario(imported, read.kind)
    recording = _recording(imported, scenario, read, ring_nm)
    name = re.sub(r"\..*", "", paths[0].name) if len(found) == 1 else Path(out).resolve().name
    own_header = manifest_header(name)
    own_header["scenario"] = scenario.model_dump(mode="json")
    own_header["import"] = recording.model_dump(mode="json")

    with DatasetFolder(destination, own_header) as folder:
        parts = PartWriter(0, imported.tables, folder.store_file, is_sorted=True)
        for table, content in imported.tables.items():
            for number, some in enumerate(content.iter_slices(_ROWS_AT_ONCE)):
                report_stage(f"Writing {table}", number * _ROWS_AT_ONCE / len(content))
                parts.add(table, some)
        run = _facts(scenario, recording, imported.tables["flights"]) | {"tables": parts.close()}
        entries = {}
        if samples:
            so_far = Dataset(folder.target, own_header | describe_runs([run]))
            runs = Runs(so_far.loaded, dataset=so_far)
            run["tables"] |= _write_samples(runs, folder)
            entries["split"] = division_of(runs).model_dump(mode="json")
        entries |= describe_runs([run])
        manifest = folder.finish(entries | {"timing": {"wall_s": elapsed_s()}})
    return Result(folder.path, manifest)


def _import_rows(
    files: ReadFiles,
    options: ReadOptions,
    airports: Sequence[Airport],
    ring_nm: float | None,
    runway_file: Path | None,
) -> Imported:
    if files.kind == TRACKS:
        return import_tracks(files, airports, (ring_nm or _DEFAULT_RING_NM) * NM)
    if files.kind == ARRIVALS:
        return import_log(files, airports, runway_file)
    return import_frames(files, options.phases)


def _scenario(imported: Imported, kind: str) -> Scenario:
    """A scenario that holds the dataset's frame and its tasks' settings, and flies nothing."""
    flights = imported.tables["flights"]
    frame = imported.centre.frame
    first_slice = unix_seconds(flights["start_time"]).min() // LONGEST_SLICE_S
    last_slice = unix_seconds(flights["end_time"]).max() // LONGEST_SLICE_S
    start = datetime.fromtimestamp(first_slice * LONGEST_SLICE_S, UTC)
    duration_s = (last_slice + 1 - first_slice) * LONGEST_SLICE_S
    if duration_s > LONGEST_RUN_H * HOUR:
        end = start + timedelta(seconds=duration_s)
        raise InputError(
            f"the times run from {start:%Y-%m-%d} to {end:%Y-%m-%d}; "
            f"one import covers at most {LONGEST_RUN_H // 24} days"
        )
    return Scenario.model_validate(
        {
            "description": _DESCRIPTIONS[kind],
            "start": start,
            "duration_h": duration_s / HOUR,
            "airspace": {
                "reference": {"latitude_deg": frame.latitude, "longitude_deg": frame.longitude}
            },
            "motion": {f"{axis}_m_per_sqrt_s": 0 for axis in ("along", "across", "vertical")},
            "sensors": {"period_s": min(math.ceil(round(imported.period_s, 1) or 1), 30)},
            "tasks": imported.settings,
            "predictors": [
                task.baselines[-1] for name, task in TASKS.items() if name not in imported.skipped
            ],
        }
    )


def _recording(
    imported: Imported, scenario: Scenario, files: ReadFiles, ring_nm: float | None
) -> Recording:
    """The manifest's account of the import."""
    findings = files.findings
    reports = imported.tables["recorder" if files.kind == RECORDER else "tracks"]
    far = 0
    if "latitude" in reports:
        far = reports.select(is_out_of_reach(scenario.airspace.reference).sum()).item()
    if far:
        findings.note(
            f"{far:,} reports lie over {REACH_M / KM:,.0f} km east or west of the dataset's "
            "centre. They are stored, but no question is asked about them"
        )
    cuts = find_time_cuts(imported.tables["flights"], GAP_S if imported.is_dated else 0)
    several = [imported.centre, *imported.other_airports] if imported.other_airports else []
    return Recording(
        kind=files.kind,
        files=files.facts,
        airport=imported.centre.name or None,
        airport_layout=to_record(imported.centre) if imported.centre.name else None,
        airports={airport.name: to_record(airport) for airport in several},
        ring_nm=ring_nm,
        dropped=+findings.dropped,
        mended=+findings.mended,
        notes=findings.notes,
        skipped=imported.skipped,
        has_altitude=bool(reports["altitude"].count()),
        is_dated=imported.is_dated,
        longest_gap_s=min(max(3 * imported.period_s, 20), 90),
        validation_from=cuts.validation_from,
        test_from=cuts.test_from,
    )


def _facts(scenario: Scenario, recording: Recording, flights: pl.DataFrame) -> dict[str, Any]:
    """What the manifest says about the dataset's one run."""
    first_s = scenario.start.timestamp()
    summary = summarise(flights)
    approach_s = flights.select(APPROACH_S).to_series()
    traffic = {name: summary[name] for name in _RECORDED_FIGURES}
    traffic["flights"] = len(flights)
    traffic["whole_arrivals"] = approach_s.count()
    traffic["approach_median_s"] = approach_s.median()
    if flights["go_arounds"].count():
        traffic["go_arounds"] = flights["go_arounds"].sum()
        traffic["untimed_arrivals"] = traffic["arrivals"] - flights["landing_time"].count()
    if recording.airports:
        traffic["airports"] = {name: _movement_counts(flights, name) for name in recording.airports}
    return {
        "run": 0,
        "seed": scenario.seed,
        "start": scenario.start.isoformat(),
        "values": {},
        **span(first_s, first_s + scenario.duration_h * HOUR),
        "aircraft_seconds": (flights["end_time"] - flights["start_time"]).dt.total_seconds().sum(),
        "traffic": traffic,
    }


def _movement_counts(flights: pl.DataFrame, airport: str) -> dict[str, Any]:
    """The traffic of one of several airports. A flight between two of them counts at both."""
    approach_s = flights.filter(landing_airport=airport).select(APPROACH_S).to_series()
    return {
        "arrivals": len(approach_s),
        "departures": len(flights.filter(takeoff_airport=airport)),
        "whole_arrivals": approach_s.count(),
        "approach_median_s": approach_s.median(),
    }


def _write_samples(runs: Runs, folder: DatasetFolder) -> dict[str, Any]:
    feed = runs.feed(0)
    capabilities = SourceCapabilities(feed)
    tables = [samples_table(task) for task in capabilities.task_names]
    evaluator = Scorer(capabilities, []).start_run(feed, tables)
    splitter = SampleSplitter(division_of(runs), flights=feed.read_table("flights"))
    with step_of("Writing samples"):
        return write_run(feed, evaluator, PartWriter(0, tables, folder.store_file), splitter)
