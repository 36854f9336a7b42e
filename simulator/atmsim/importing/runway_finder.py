"""Find runways from the tracks, where the list lacks them or puts them elsewhere."""

from dataclasses import replace

import numpy as np

from atmsim.importing.airfield import FIELD_M, LONGEST_FINAL_M, LOW_M, Reports
from atmsim.importing.airports import Airport, Runway
from atmsim.importing.centre_lines import (
    FEW_FLIGHTS,
    Descents,
    Line,
    centre_lines,
    last_descents,
    line_width_m,
)
from atmsim.importing.findings import Findings
from atmsim.importing.runway_names import name_runways
from atmsim.importing.thresholds import Ground, Threshold, find_threshold
from atmsim.units import KM, KT

_NEAR_M = 22 * KM
_SAME_THRESHOLD_M = 600
_USUAL_LENGTH_M = 3000


def with_flown_runways(
    reports: Reports, airport: Airport, is_elevation_listed: bool, findings: Findings
) -> Airport:
    """The airport, with the runways that its arrivals show to be missing or misplaced."""
    elevation_m = airport.elevation_m or 0
    is_low = ~(reports.altitude_m > elevation_m + 4 * LOW_M)
    near = reports.take(is_low & (abs(reports.place_m) < _NEAR_M))
    descents = last_descents(reports, near, elevation_m)
    if not descents.size:
        return airport
    ground = Ground(near, descents, elevation_m if is_elevation_listed else None)
    width_m = line_width_m(descents)
    flown: list[Runway] = []
    confirmed = set()
    for line, own in centre_lines(descents, width_m):
        threshold = find_threshold(line, own, ground)
        runway = Runway("", threshold.place_m, line.direction, _USUAL_LENGTH_M, is_estimated=True)
        listed = _listed_on_line(airport, own, width_m)
        if listed and not _is_misplaced(listed, threshold, line, own):
            confirmed.add(listed.name)
        elif _is_credible(runway, threshold, own) and not any(
            _leads_to(runway, other, own, width_m) for other in [*airport.runways, *flown]
        ):
            flown.append(runway)
    if not flown:
        return airport
    flown = name_runways(flown, airport, confirmed)
    names = sorted(runway.name for runway in flown)
    findings.note(
        f"Runways that the list lacks or puts elsewhere were found from the tracks: "
        f"{', '.join(names)}. Their names and thresholds are estimates; --runways takes a current "
        "runways.csv from OurAirports"
    )
    kept = [runway for runway in airport.runways if runway.name not in names]
    return replace(airport, runways=(*kept, *flown))


def _listed_on_line(airport: Airport, own: Descents, width_m: float) -> Runway | None:
    """The listed runway whose centre line these descents follow."""
    asides_m = {}
    for runway in airport.runways:
        line = Line(runway.threshold_m, runway.direction)
        end_m = line.offsets_m(own.end_m)
        turn_deg = np.median(np.angle(end_m - line.offsets_m(own.start_m), deg=True))
        aside_m = np.median(abs(end_m.imag))
        if abs(turn_deg) < 5 and aside_m < width_m + 0.02 * max(-np.median(end_m.real), 0):
            asides_m[runway] = aside_m
    return min(asides_m, key=asides_m.__getitem__, default=None)


def _is_misplaced(listed: Runway, threshold: Threshold, line: Line, own: Descents) -> bool:
    """Only several precise tracks that are heard on the ground can move a listed threshold."""
    beyond_m = ((threshold.place_m - listed.threshold_m) / listed.direction).real
    is_precise = np.median(abs(line.offsets_m(own.end_m).imag)) < 50
    is_reliable = threshold.is_certain and is_precise and own.size >= 5
    return bool(is_reliable and abs(beyond_m) > _SAME_THRESHOLD_M)


def _is_credible(runway: Runway, threshold: Threshold, own: Descents) -> bool:
    """Whether it lies at the airport, and has several arrivals or a steady one."""
    unheard_m = 0 if threshold.is_certain else 1 * KM
    if abs(runway.threshold_m + unheard_m * runway.direction) > FIELD_M + 1 * KM:
        return False
    is_steady = 0.03 < np.median(own.slope) < 0.08 and np.median(own.speed_mps) > 80 * KT
    return bool(is_steady or own.size >= FEW_FLIGHTS)


def _leads_to(runway: Runway, other: Runway, own: Descents, width_m: float) -> bool:
    """Whether the line is only that of some flights that were joining the other runway's final."""
    offset_m = (runway.threshold_m - other.threshold_m) / other.direction
    turn_deg = abs(np.angle(runway.direction / other.direction, deg=True))
    is_in_its_place = abs(offset_m.imag) < width_m and not other.is_estimated
    if turn_deg > 60 or (turn_deg < 1.5 and abs(offset_m.imag) > 1.5 * width_m):
        return False
    if not other.is_estimated and own.size >= (FEW_FLIGHTS if is_in_its_place else 10):
        return False
    if turn_deg < 15:
        return abs(offset_m.imag) < 1500
    heading = runway.direction / other.direction
    crossing_m = offset_m.real - offset_m.imag * heading.real / heading.imag
    return own.size < 10 and -LONGEST_FINAL_M < crossing_m < 0
