"""Name, in one message, every doubtful unit and time zone, and every contradicted column."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from atmsim.cleaning.rates import find_chords, measure_chords
from atmsim.cleaning.reports import FLYING_FROM_KT
from atmsim.compiled import Array
from atmsim.errors import InputError
from atmsim.importing import contradictions, unit_evidence
from atmsim.importing.fields import ARRIVALS, RECORDER, UNITS
from atmsim.importing.findings import Findings
from atmsim.importing.formats import traffic
from atmsim.importing.layouts import UnitBasis
from atmsim.importing.positions import swap_remedy
from atmsim.importing.sources import Source
from atmsim.importing.unit_evidence import Evidence, Sample, angle_between
from atmsim.units import MINUTE

_SAMPLED_ROWS = 30_000
_SAMPLED_ROWS_A_FILE = 100
_FEWEST_ROWS_OF_A_FILE = 15
_LONGEST_CHORD_S = 130
_FIELDS = ("altitude", "groundspeed", "track", "vertical_rate", "cas", "pitch", "acceleration")


def check_flown_units(rows: pl.DataFrame, sources: Sequence[Source], findings: Findings) -> None:
    """Check tracks or recorder frames, which are sorted by `flight` and time."""
    is_needed = any(_is_checked(source) for source in sources)
    sample = _flown_sample(rows) if is_needed else {}
    _ask(rows, sample, sources, findings)


def check_entry_units(
    rows: pl.DataFrame, measured: Sample, sources: Sequence[Source], findings: Findings
) -> None:
    """Check an arrival log, given what `weigh_arrivals` needs to have measured of each row."""
    sample = _field_values(rows, np.arange(len(rows))) | measured
    sample["climb_fpm"] = np.full(len(rows), np.nan)
    _ask(rows, sample, sources, findings)


def _is_checked(source: Source) -> bool:
    return not source.layout.format or source.layout.format.is_hand_editable


def _ask(rows: pl.DataFrame, sample: Sample, sources: Sequence[Source], findings: Findings) -> None:
    lines: dict[str, str] = {}
    for source in sources:
        if _is_checked(source):
            for name, (file, text) in _unit_questions(rows, sample, source, findings).items():
                lines.setdefault(name, f"{source.paths[file]}: {text}")
        if source.zone_question:
            first_path = next(iter(source.paths.values()))
            lines.setdefault("timezone", f"{first_path}: {source.zone_question}")
    if lines:
        raise InputError("\n".join(lines.values()))


def _unit_questions(
    rows: pl.DataFrame, sample: Sample, source: Source, findings: Findings
) -> dict[str, tuple[int, str]]:
    """For each doubtful field, the number of a file that shows the doubt, and what to ask."""
    layout = source.layout
    prefix = "entry_" if layout.kind == ARRIVALS else ""
    first_file = next(iter(source.paths))
    questions = {}
    confirmed: set[str] = set()
    for file, evidence in _weigh_files(sample, source):
        confirmed |= evidence.confirmed
        if evidence.are_coordinates_swapped:
            text = f"the positions follow the tracks only if swapped; add {swap_remedy()}"
            questions["position"] = (file, text)
        for name, text in evidence.contradictions.items():
            questions.setdefault(name, (file, text))
        is_altitude_asked = "altitude" in evidence.against and (
            layout.unit_bases.get("altitude") is not UnitBasis.GIVEN
        )
        if is_altitude_asked and evidence.do_rates_match_altitudes:
            evidence.doubt("vertical_rate", "it agrees with altitudes whose unit is in doubt")
        for field, reason in evidence.against.items():
            name = prefix + field
            basis = layout.unit_bases.get(name)
            if basis is None or name in questions or basis is UnitBasis.UNKNOWN:
                continue
            doubt = f"{name} does not seem to be in {layout.units[name]}: {reason}"
            if basis is not UnitBasis.GIVEN:
                questions[name] = (file, f"{doubt}; add {_unit_option(name)}")
            elif file == first_file and len(evidence.against) == 1:
                findings.note(f"Although --unit says so, {doubt}")
    for name, basis in layout.unit_bases.items():
        field = name.removeprefix(prefix)
        is_open = basis is UnitBasis.UNKNOWN or (
            basis is UnitBasis.LIKELY and field not in confirmed
        )
        if is_open and name not in questions and _has_values(rows, field, source):
            questions[name] = (
                first_file,
                f"does not give the unit of {name}; add {_unit_option(name)}",
            )
    return questions


def _unit_option(name: str) -> str:
    return f"--unit {name}={'|'.join(UNITS[name])}"


def _has_values(rows: pl.DataFrame, field: str, source: Source) -> bool:
    is_own = pl.col("file").is_in(list(source.paths))
    return field in rows and rows.select((is_own & pl.col(field).is_not_null()).any()).item()


def _weigh_files(sample: Sample, source: Source) -> Iterator[tuple[int, Evidence]]:
    """The evidence of each file that has enough rows, and of all the source's files together."""
    rows = np.flatnonzero(np.isin(sample["file"], list(source.paths)))
    rows = rows[np.argsort(sample["file"][rows], kind="stable")]
    if len(source.paths) > 1:
        for own in np.split(rows, np.flatnonzero(np.diff(sample["file"][rows])) + 1):
            if len(own) >= _FEWEST_ROWS_OF_A_FILE:
                yield (
                    int(sample["file"][own[0]]),
                    _weigh(_take(sample, own), source, is_whole=False),
                )
    yield next(iter(source.paths)), _weigh(_take(sample, rows), source, is_whole=True)


def _weigh(sample: Sample, source: Source, is_whole: bool) -> Evidence:
    if source.layout.kind == ARRIVALS:
        evidence = unit_evidence.weigh_arrivals(sample)
        contradictions.check_arrivals(sample, evidence)
        return evidence
    if source.layout.kind == RECORDER:
        return unit_evidence.weigh_frames(sample)
    # One flight among many may be fast and low, and so may all those of a scenario.
    is_simulated = source.layout.format is traffic.OWN_TRACKS
    evidence = unit_evidence.weigh_tracks(
        sample, expects_usual_flying=is_whole and not is_simulated
    )
    contradictions.check_tracks(sample, evidence, is_whole)
    return evidence


def _take(sample: Sample, rows: Array) -> Sample:
    return {name: values[rows] for name, values in sample.items()}


def _field_values(rows: pl.DataFrame, wanted: Array) -> Sample:
    sample = {"file": rows["file"].gather(wanted).to_numpy()}
    for name in _FIELDS:
        values = np.full(len(wanted), np.nan)
        if name in rows:
            values[:] = rows[name].gather(wanted).to_numpy()
        sample[name] = np.where(np.isfinite(values), values, np.nan)
    return sample


def _sampled_rows(files: Array) -> Array:
    """Evenly spaced rows, and about as many of each file."""
    counts = np.bincount(files)
    quota = max(_SAMPLED_ROWS // int(np.count_nonzero(counts)), _SAMPLED_ROWS_A_FILE)
    strides = np.maximum(counts // quota, 1).astype(np.uint32)
    return np.flatnonzero(np.arange(len(files), dtype=np.uint32) % strides[files] == 0)


def _flown_sample(rows: pl.DataFrame) -> Sample:
    """Some rows' values, and what their chords measure, to compare with those."""
    wanted = _sampled_rows(rows["file"].to_numpy())
    chords = find_chords(rows["flight"].to_numpy(), rows["timestamp"].dt.epoch("ms").to_numpy())
    chords.duration_s[chords.duration_s > _LONGEST_CHORD_S] = np.nan
    starts = chords.start_row[wanted]
    sample = _field_values(rows, wanted)
    before = _field_values(rows, starts)
    climb_ft = sample["altitude"] - before["altitude"]
    sample["climb_fpm"] = climb_ft / chords.duration_s[wanted] * MINUTE
    earlier_climb_ft = (
        before["altitude"] - _field_values(rows, chords.start_row[starts])["altitude"]
    )
    sample["earlier_climb_fpm"] = earlier_climb_ft / chords.duration_s[starts] * MINUTE
    mean_rate_fpm = (sample["vertical_rate"] + before["vertical_rate"]) / 2
    is_steady = abs(sample["vertical_rate"] - before["vertical_rate"]) <= abs(mean_rate_fpm)
    sample["mean_rate_fpm"] = np.where(is_steady, mean_rate_fpm, np.nan)
    sample["mean_speed_kt"] = (sample["groundspeed"] + before["groundspeed"]) / 2
    if "latitude" in rows:
        north = rows["latitude"].to_numpy()
        east = rows["longitude"].to_numpy()
        sample["measured_kt"], sample["measured_deg"] = measure_chords(north, east, chords, wanted)
        sample["swapped_kt"], sample["swapped_deg"] = measure_chords(east, north, chords, wanted)
        # A chord cuts the corner of a turn, and on the ground it is mostly noise.
        earlier_kt, earlier_deg = measure_chords(north, east, chords, starts)
        is_moving = np.minimum(sample["measured_kt"], earlier_kt) > FLYING_FROM_KT
        is_moving &= ~rows["onground"].gather(wanted).fill_null(False).to_numpy()
        sample["is_straight"] = is_moving & (
            angle_between(sample["measured_deg"], earlier_deg) < 15
        )
    return sample
