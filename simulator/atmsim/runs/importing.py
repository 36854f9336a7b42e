"""`atmsim import`: write users' recorded traffic as a dataset."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from os import PathLike
from typing import Any

import polars as pl

from atmsim.datasets.feed import LONGEST_SLICE_S, span
from atmsim.datasets.folder import DatasetFolder
from atmsim.datasets.manifest import completed
from atmsim.datasets.parts import PartWriter
from atmsim.datasets.recorded import Recording, is_out_of_reach
from atmsim.datasets.replay import Dataset
from atmsim.datasets.summary import summarise
from atmsim.datasets.tables import APPROACH_S, unix_seconds
from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.open_questions import samples_table
from atmsim.evaluation.scorer import Scorer
from atmsim.evaluation.splits import HELD_OUT
from atmsim.geometry.frame import REACH_M
from atmsim.importing import kinds
from atmsim.importing.airports import find_airport
from atmsim.importing.files import listed
from atmsim.importing.layouts import ARRIVALS, TRACKS
from atmsim.importing.options import Findings, Reading
from atmsim.importing.reading import read_files
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command
from atmsim.runs.recording import header
from atmsim.runs.result import Result
from atmsim.runs.running import checked_out
from atmsim.runs.sources import Runs
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.document import Document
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
    started_s, findings = time.perf_counter(), Findings()
    if not 12 <= ring_nm <= 300:
        raise InputError("--ring-nm should be from 12 to 300")
    reading = Reading(
        columns or {}, units or {}, phases or {}, timezone, date_order, decimal, encoding
    )
    paths = listed([files] if isinstance(files, str | PathLike) else files)
    destination = checked_out(out, overwrite)
    assert destination
    if inside := [each for each in paths if destination.resolve() in each.resolve().parents]:
        raise InputError(
            f"{destination}: holds {inside[0]}, which is being read; choose another folder"
        )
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
    name = re.sub(r"\..*", "", paths[0].name) if len(paths) == 1 else destination.resolve().name
    own_header = header(Runs(LoadedScenario(name, scenario, Document(name))))
    own_header["import"] = recording.model_dump(mode="json")

    with DatasetFolder(destination, overwrite, own_header) as folder:
        parts = PartWriter(0, imported.tables, folder.put, is_sorted=True)
        for table, content in imported.tables.items():
            for number, some in enumerate(content.iter_slices(_ROWS_AT_ONCE)):
                report_stage(f"Writing {table}", number * _ROWS_AT_ONCE / len(content))
                parts.add(table, some)
        run = _facts(scenario, imported.tables["flights"]) | {"tables": parts.close()}
        if samples:
            so_far = Dataset(folder.target, completed(own_header, [run]))
            run["tables"] |= _write_samples(so_far, folder)
        manifest = folder.finish([run], {"wall_s": round(time.perf_counter() - started_s, 3)}, None)
    return Result(folder.path.absolute(), manifest, {"scores": []})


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
    starts = imported.tables["flights"]["start_time"].sort()
    validation_from, test_from = (
        starts[int(len(starts) * (1 - parts * HELD_OUT))] for parts in (2, 1)
    )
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
        validation_from=validation_from,
        test_from=test_from,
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


def _write_samples(dataset: Dataset, folder: DatasetFolder) -> dict[str, Any]:
    feed = Runs(dataset.loaded, dataset=dataset).feed(0)
    offer = SourceCapabilities(feed)
    tables = [samples_table(task) for task in offer.task_names]
    parts = PartWriter(0, tables, folder.put)
    for new in Scorer(offer, []).start_run(feed, tables).work():
        report_stage("Writing samples", feed.share_done())
        for table, rows in new:
            parts.add(table, rows)
    return parts.close()
