"""Refuse options that can have no effect on the files that were read."""

from atmsim.errors import InputError
from atmsim.importing.fields import ARRIVALS, FUEL_FIELDS, RECORDER, TRACKS
from atmsim.importing.options import DEFAULT_ENCODING, ReadOptions
from atmsim.importing.reading import ReadFiles

_TITLES = {TRACKS: "tracks", ARRIVALS: "an arrival log", RECORDER: "a recorder table"}


def refuse_idle_options(
    files: ReadFiles, options: ReadOptions, has_airport: bool, has_ring: bool, has_runways: bool
) -> None:
    """Raise one error that names every such option. The last three say which were given."""
    reasons = _idle_reading_options(files, options)
    title = _TITLES[files.kind]
    if options.phases and files.kind != RECORDER:
        reasons["--phase"] = f"only a recorder table has phases, and the files hold {title}"
    if has_ring and files.kind != TRACKS:
        reasons["--ring-nm"] = f"entries are found only in tracks, and the files hold {title}"
    elif has_ring and not has_airport:
        reasons["--ring-nm"] = "the ring lies around an airport, and there is no --airport"
    if has_airport and files.kind == RECORDER:
        reasons["--airport"] = "a recorder table has no positions"
    if has_runways and files.kind == RECORDER:
        reasons["--runways"] = "a recorder table has no positions"
    elif has_runways and files.kind == TRACKS and not has_airport:
        reasons["--runways"] = "landings are found at an airport, and there is no --airport"
    if reasons:
        lines = [f"{option} can have no effect: {reason}" for option, reason in reasons.items()]
        raise InputError("\n".join(lines))


def _idle_reading_options(files: ReadFiles, options: ReadOptions) -> dict[str, str]:
    fields = {name for source in files.sources for name in source.layout.positions}
    left_out = {name for source in files.sources for name in source.layout.left_out}
    used = {option for source in files.sources for option in source.options_used}
    reasons = {}
    for name, header in options.columns.items():
        if header and name in FUEL_FIELDS[files.kind] and name not in fields:
            reasons[f"--column {name}={header}"] = "fuel needs a typecode, and no column holds one"
        elif header and name not in fields:
            reasons[f"--column {name}={header}"] = f"{name} is no field of {_TITLES[files.kind]}"
        elif not header and name not in left_out:
            reasons[f"--column {name}="] = f"no column holds {name}"
    for name, unit in options.units.items():
        if name not in fields:
            hint = f"; a log's is entry_{name}" if f"entry_{name}" in fields else ""
            reasons[f"--unit {name}={unit}"] = f"no column holds {name}{hint}"
    # UTC is what Unix times and times with offsets are turned into, so it states what holds.
    if options.timezone not in (None, "UTC") and "--timezone" not in used:
        reasons["--timezone"] = "every time is a Unix time, or has its own offset or zone"
    if options.date_order and "--date-order" not in used:
        reasons["--date-order"] = "no date is written with its parts in an unclear order"
    if options.decimal and "--decimal" not in used:
        reasons["--decimal"] = "no number is stored as text"
    if options.encoding != DEFAULT_ENCODING and "--encoding" not in used:
        reasons["--encoding"] = "no file is text"
    return reasons
