"""`atmsim import`: write users' recorded traffic as a dataset."""

import math
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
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
from atmsim.importing import kinds
from atmsim.importing.airports import find_airport
from atmsim.importing.files import listed
from atmsim.importing.layouts import ARRIVALS, TRACKS
from atmsim.importing.options import Findings, Reading
from atmsim.importing.reading import read_files
from atmsim.progress import Listener, report_stage, step_of
from atmsim.runs.command import command, elapsed_s
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.result import Result
from atmsim.scenario import Scenario
from atmsim.scenario.schema import LONGEST_RUN_H
from atmsim.tasks import TASKS
from atmsim.units import HOUR, KM, NM

_ROWS_AT_ONCE = 100_000

_RECORDED_FIGURES = ("flights", "arrivals", "whole_arrivals", "departures", "enroute", "approach")


@command
def import_traffic(
    files: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    out: str | PathLike[str],
    airport: str | tuple[float, float] | None = None,
    ring_nm: float = 40,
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
        files: CSV, Parquet or JSON, plain or gzipped, or folders of them.
        airport: A code, or a latitude and longitude. Arrivals in tracks are found there.
        ring_nm: Their approach time starts at this distance.
        columns: Headers by field, as `{"altitude": "Hoehe"}`. An empty header leaves a field out.
        units: By field, as `{"altitude": "m"}`.
        phases: What a recorder's own phase names mean, as `{"approach": "descent"}`.
        timezone: Of times that have no offset, as `"Asia/Shanghai"`.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`.
        decimal: The decimal mark.
        samples: Also write each task's questions and labels.
    """
    findings = Findings()
    if not 12 <= ring_nm <= 300:
        raise InputError("--ring-nm should be from 12 to 300")
    reading = Reading(
        columns or {}, units or {}, phases or {}, timezone, date_order, decimal, encoding
    )
    paths = listed([files] if isinstance(files, str | PathLike) else files)
    destination = dataset_destination(out, overwrite, paths)
    place = None if airport is None else find_airport(airport)
    kind, rows, facts = read_files(
        paths, reading, findings, lambda share: report_stage("Reading", share)
    )
    report_stage("Cleaning", 0)
    unread = [rows]  # Handed over, so that the memory is freed as the work goes on.
    del rows
    if kind == TRACKS:
        imported = kinds.of_tracks(unread.pop(), reading, findings, place, ring_nm * NM)
    elif kind == ARRIVALS:
        imported = kinds.of_arrivals(unread.pop(), findings, place)
    else:
        imported = kinds.of_recorder(unread.pop(), reading, findings)
    scenario = _scenario(imported, kind)
    ring = ring_nm if place and kind == TRACKS else None
    recording = _recording(imported, scenario, findings, kind=kind, files=facts, ring_nm=ring)
    name = re.sub(r"\..*", "", paths[0].name) if len(paths) == 1 else Path(out).resolve().name
    own_header = manifest_header(name)
    own_header["scenario"] = scenario.model_dump(mode="json")
    own_header["import"] = recording.model_dump(mode="json")

    with DatasetFolder(destination, own_header) as folder:
        parts = PartWriter(0, imported.tables, folder.store_file, is_sorted=True)
        for table, content in imported.tables.items():
            for number, some in enumerate(content.iter_slices(_ROWS_AT_ONCE)):
                report_stage(f"Writing {table}", number * _ROWS_AT_ONCE / len(content))
                parts.add(table, some)
        run = _facts(scenario, imported.tables["flights"]) | {"tables": parts.close()}
        entries = {}
        if samples:
            so_far = Dataset(folder.target, own_header | describe_runs([run]))
            runs = Runs(so_far.loaded, dataset=so_far)
            run["tables"] |= _write_samples(runs, folder)
            entries["split"] = division_of(runs).model_dump(mode="json")
        entries |= describe_runs([run])
        manifest = folder.finish(entries | {"timing": {"wall_s": elapsed_s()}})
    return Result(folder.path, manifest)


def _scenario(imported: kinds.Imported, kind: str) -> Scenario:
    """It holds the frame and the tasks' settings, and flies nothing."""
    flights, frame = imported.tables["flights"], imported.centre.frame
    first_s = unix_seconds(flights["start_time"]).min()
    last_s = unix_seconds(flights["end_time"]).max()
    first_s, last_s = (
        LONGEST_SLICE_S * (each // LONGEST_SLICE_S) for each in (first_s, last_s + LONGEST_SLICE_S)
    )
    if last_s - first_s > LONGEST_RUN_H * HOUR:
        first, last = (
            f"{datetime.fromtimestamp(each, UTC):%Y-%m-%d}" for each in (first_s, last_s)
        )
        raise InputError(
            f"the times run from {first} to {last}; "
            f"one import covers at most {LONGEST_RUN_H // 24} days"
        )
    return Scenario.model_validate(
        {
            "description": f"Recorded {kind}".replace("recorder", "frames"),
            "start": datetime.fromtimestamp(first_s, UTC),
            "duration_h": (last_s - first_s) / HOUR,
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
    imported: kinds.Imported, scenario: Scenario, findings: Findings, **facts: Any
) -> Recording:
    reports = imported.tables.get("tracks", imported.tables.get("recorder"))
    assert reports is not None
    if "latitude" in reports and (
        far := reports.select(is_out_of_reach(scenario.airspace.reference).sum()).item()
    ):
        findings.note(
            f"{far:,} reports lie over {REACH_M / KM:,.0f} km east or west of the dataset's "
            "centre. They are stored, but no question is asked about them"
        )
    cuts = find_time_cuts(imported.tables["flights"], GAP_S if imported.is_dated else 0)
    return Recording(
        **facts,
        airport=imported.centre.name or None,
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


def _facts(scenario: Scenario, flights: pl.DataFrame) -> dict[str, Any]:
    first_s = scenario.start.timestamp()
    flown_s = (flights["end_time"] - flights["start_time"]).dt.total_seconds().sum()
    approach_s = flights.select(APPROACH_S).to_series()
    traffic = summarise(flights) | {
        "flights": len(flights),
        "whole_arrivals": approach_s.count(),
        "approach_median_s": approach_s.median(),
    }
    return {
        **{"run": 0, "seed": scenario.seed, "start": scenario.start.isoformat(), "values": {}},
        **span(first_s, first_s + scenario.duration_h * HOUR),
        "aircraft_seconds": flown_s,
        "traffic": {name: traffic[name] for name in traffic if name.startswith(_RECORDED_FIGURES)},
    }


def _write_samples(runs: Runs, folder: DatasetFolder) -> dict[str, Any]:
    feed = runs.feed(0)
    capabilities = SourceCapabilities(feed)
    tables = [samples_table(task) for task in capabilities.task_names]
    evaluator = Scorer(capabilities, []).start_run(feed, tables)
    splitter = SampleSplitter(division_of(runs), flights=feed.whole("flights"))
    with step_of("Writing samples"):
        return write_run(feed, evaluator, PartWriter(0, tables, folder.store_file), splitter)
