"""What values say about their units, against each other and against how aircraft fly.

A sample maps names to arrays with one value for each of some rows, and NaN where there is none. It
has fields in their stored units, as they were read, and what was measured along each row's chord.
"""

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from atmsim.compiled import Array
from atmsim.importing.fields import SPEED_UNITS
from atmsim.units import FPM, FT, NM

Sample: TypeAlias = dict[str, Array]

_FEWEST = 5  # Values that a verdict needs.
_STEP_FT = 25  # Of the altitudes that transponders send.
_CEILING_M = 15_500  # No airliner flies higher, so a greater altitude is not in metres.
_LOWEST_FT_ABOVE_KT = {200: 700, 270: 5_500, 320: 7_500, 380: 13_500}
"""Traffic above each ground speed has at least this median altitude. In metres it has less."""
_CLIMB_RATIOS = {
    FT: ["altitude"],
    0.01: ["altitude"],
    1 / FPM: ["vertical_rate"],
    FPM: ["vertical_rate"],
    1 / FT: ["altitude", "vertical_rate"],
    60.0: ["altitude", "vertical_rate"],
    1 / 60: ["altitude", "vertical_rate"],
}
"""What wrong units make of the measured climb over the reported one, and which may be wrong."""


@dataclass
class Evidence:
    """The verdicts on a sample's units."""

    against: dict[str, str] = field(default_factory=dict)
    """For each field whose values contradict its unit, how they do."""
    confirmed: set[str] = field(default_factory=set)
    are_coordinates_swapped: bool = False
    do_rates_match_altitudes: bool = False
    """If so, the two share their unit of length, be it the right one or not."""
    contradictions: dict[str, str] = field(default_factory=dict)
    """For each field that is wrong in any unit, how it is, and what to do."""

    def doubt(self, name: str, reason: str) -> None:
        self.against.setdefault(name, reason)


def weigh_tracks(sample: Sample, expects_usual_flying: bool) -> Evidence:
    """With `expects_usual_flying`, traffic that is too fast for its height counts as evidence."""
    evidence = Evidence()
    _check_direction(sample, evidence)
    _check_speed_against_positions(sample, evidence)
    _check_climb(sample, evidence)
    _check_altitudes(sample, evidence)
    if expects_usual_flying:
        _check_height_against_speed(sample["altitude"], sample["measured_kt"], evidence)
    return evidence


def weigh_arrivals(sample: Sample) -> Evidence:
    """The sample is of entries, with their `distance_m`, `direct_kt` and `height_ft`."""
    evidence = Evidence()
    _check_altitudes(sample, evidence)
    speed_kt = sample["groundspeed"]
    is_fast = _median(speed_kt) > 220 or _median(sample["direct_kt"]) > 140
    slope = _median(sample["height_ft"] / np.clip(sample["distance_m"] / NM, 10, 100))
    if _median(sample["altitude"]) < 700:
        evidence.doubt("altitude", "entries are under 700, as flight levels are")
    elif is_fast and slope < 140 and "altitude" not in evidence.confirmed:
        evidence.doubt("altitude", f"entries lie only {slope:.0f} ft high for each NM to go")
    generous_ft = sample["altitude"] / FT if "altitude" in evidence.against else sample["altitude"]
    airspeed_kt = _median(speed_kt * _density_root(np.nan_to_num(generous_ft, nan=20_000)))
    if airspeed_kt > 350 or _median(speed_kt) > 520:
        evidence.doubt("groundspeed", f"entries at {_median(speed_kt):.0f} kt are too fast")
    elif _median(speed_kt / sample["direct_kt"]) < 0.85 or (
        _median(speed_kt) < 190 and _median(sample["height_ft"]) > 9000
    ):
        evidence.doubt("groundspeed", f"entries at {_median(speed_kt):.0f} kt are too slow")
    if "groundspeed" not in evidence.against:
        _check_height_against_speed(sample["altitude"], speed_kt, evidence)
    if len(_known(sample["track"])) >= 10 and _quantile(abs(sample["track"]), 1) <= 2 * np.pi:
        _check_inbound(sample, evidence)
    return evidence


def weigh_frames(sample: Sample) -> Evidence:
    evidence = Evidence()
    _check_climb(sample, evidence)
    _check_altitudes(sample, evidence)
    _check_airspeed(sample, evidence)
    if not evidence.against.keys() & {"cas", "groundspeed"}:
        speed_kt = np.fmax(sample["groundspeed"], sample["cas"])
        _check_height_against_speed(sample["altitude"], speed_kt, evidence)
    is_climbing = sample["mean_rate_fpm"] > 1000
    if 0 < _median(abs(sample["pitch"][is_climbing])) < 0.4:
        evidence.doubt("pitch", "it stays under 0.4 in a steep climb, as radians do")
    # In steady flight the axial acceleration is the sine of the pitch.
    force_g = abs(sample["acceleration"])
    steady_g = _median(abs(np.sin(np.radians(sample["pitch"]))))
    is_too_strong = "pitch" not in evidence.against and _median(force_g) > max(5 * steady_g, 0.2)
    if _quantile(force_g, 0.8) > 0.6 or (is_too_strong and steady_g > 0):
        evidence.doubt("acceleration", "it is several times what an airliner's engines give")
    return evidence


def _check_direction(sample: Sample, evidence: Evidence) -> None:
    track_deg = np.where(sample["is_straight"], sample["track"], np.nan)
    if not _median(angle_between(track_deg, sample["measured_deg"])) > 15:
        return
    if _median(angle_between(np.degrees(track_deg), sample["measured_deg"])) < 5:
        evidence.doubt("track", "it follows the positions only if it is in radians")
    elif _median(angle_between(track_deg, sample["swapped_deg"])) < 5:
        evidence.are_coordinates_swapped = True


def _check_speed_against_positions(sample: Sample, evidence: Evidence) -> None:
    measured_kt = sample["swapped_kt" if evidence.are_coordinates_swapped else "measured_kt"]
    is_usable = sample["is_straight"] & (sample["mean_speed_kt"] > 0)
    ratios = measured_kt[is_usable] / sample["mean_speed_kt"][is_usable]
    ratio = _median(ratios)
    is_in_mph = len(ratios) >= 20 and _share_near(ratios, SPEED_UNITS["mph"], 0.04) > 0.6
    is_consistent = _share_near(ratios, ratio, 0.15) > 0.6  # Stale speeds give all sorts of ratios.
    if is_in_mph or (is_consistent and not 0.7 < ratio < 1.4):
        evidence.doubt("groundspeed", f"the positions move {ratio:.2f} times as fast as it says")
    elif 0.9 < ratio < 1.1:
        evidence.confirmed.add("groundspeed")


def _check_climb(sample: Sample, evidence: Evidence) -> None:
    size_fpm = abs(sample["mean_rate_fpm"])
    usual_fpm = _quantile(size_fpm, 0.9)
    if usual_fpm > 30_000:
        evidence.doubt("vertical_rate", f"it reaches {usual_fpm:,.0f} ft/min")
    elif usual_fpm > 100 or not np.nansum(abs(sample["vertical_rate"])):
        evidence.confirmed.add("vertical_rate")
    is_usable = (size_fpm > 0.3 * _quantile(size_fpm, 0.98)) & np.isfinite(sample["climb_fpm"])
    ratios = sample["climb_fpm"][is_usable] / sample["mean_rate_fpm"][is_usable]
    if _share_near(ratios, 1, 0.4) > 0.6:
        evidence.confirmed |= {"altitude", "vertical_rate"}
        evidence.do_rates_match_altitudes = True
    for ratio, suspects in _CLIMB_RATIOS.items():
        if _share_near(ratios, ratio, 0.25) > 0.6:
            reason = f"the altitudes change {_median(ratios):.3g} times as fast as the rates say"
            for name in suspects:
                evidence.doubt(name, reason)
    # Noisy rates match the altitudes only in their size.
    climb_fpm = _quantile(abs(sample["climb_fpm"][np.isfinite(size_fpm)]), 0.9)
    if climb_fpm > 300 and 0 < usual_fpm < climb_fpm / 100:
        evidence.doubt("vertical_rate", f"it is about {usual_fpm:.1f} at {climb_fpm:,.0f} ft/min")
    is_noisy_metres = len(ratios) >= 50 and usual_fpm > 400 and 0.2 < climb_fpm / usual_fpm < 0.35
    if is_noisy_metres and not _has_transponder_steps(sample["altitude"]):
        evidence.doubt("altitude", "it changes a third as fast as the vertical rates say")


def _check_altitudes(sample: Sample, evidence: Evidence) -> None:
    """Altitudes keep the steps and the levels of the unit in which they were measured."""
    altitude_ft = sample["altitude"]
    distinct_ft = np.unique(_known(altitude_ft[abs(altitude_ft) > _STEP_FT]))
    highest_ft = _quantile(altitude_ft, 0.95)
    is_in_steps = len(distinct_ft) >= 10 and _share_on_steps(distinct_ft, _STEP_FT) > 0.9
    if highest_ft > 65_000:
        evidence.doubt("altitude", f"it reaches {highest_ft:,.0f} ft")
    elif _has_transponder_steps(distinct_ft * FT):
        evidence.doubt("altitude", "the file's numbers go in steps of 25, as feet do")
    elif is_in_steps or _has_transponder_steps(distinct_ft) or highest_ft > _CEILING_M:
        evidence.confirmed.add("altitude")
    elif _favours_steps(distinct_ft, _STEP_FT * FT):
        evidence.doubt("altitude", "it goes in steps of 7.62, as 25 ft do in metres")
    else:
        level_ft = altitude_ft[(abs(sample["climb_fpm"]) < 50) & (altitude_ft > 900)]
        if _share_on_steps(level_ft, 500, 30) > 0.8:
            evidence.confirmed.add("altitude")
        elif _are_levels_in_metres(level_ft):
            evidence.doubt(
                "altitude", "its levels are multiples of 304.8, as 1,000 ft are in metres"
            )


def _are_levels_in_metres(levels: Array) -> bool:
    """One level could lie near a multiple by chance, so it has to lie on it."""
    count = len(np.unique(np.round(levels / (1000 * FT))))
    tolerance = 8 if count > 2 else 0.6
    is_on_levels = _share_on_steps(levels, 1000 * FT, tolerance) > 0.8
    return is_on_levels and not _share_on_steps(levels, _STEP_FT) > 0.8


def _has_transponder_steps(values: Array) -> bool:
    """Whether many of these end in 25 or 75, which metres are not rounded to."""
    distinct = np.unique(_known(values))
    return len(distinct) >= 10 and _favours_steps(distinct - _STEP_FT, 2 * _STEP_FT)


def _favours_steps(distinct: Array, step: float) -> bool:
    """Whether far more lie on the steps than would by chance. The rest may be interpolated."""
    chance = 1 / step
    deviation = np.sqrt(chance * (1 - chance) / max(len(distinct), 1))
    return bool(_share_on_steps(distinct, step) > chance + 0.1 + 5 * deviation)


def _check_height_against_speed(altitude_ft: Array, speed_kt: Array, evidence: Evidence) -> None:
    if _quantile(altitude_ft, 0.95) > _CEILING_M or _has_transponder_steps(altitude_ft):
        return
    if _share_on_steps(_known(altitude_ft), _STEP_FT) > 0.95 and (altitude_ft % 50 == 25).any():
        return
    flying_count = np.count_nonzero(speed_kt > 100)
    for least_kt, lowest_ft in _LOWEST_FT_ABOVE_KT.items():
        is_fast = speed_kt > least_kt
        usual_ft = _median(altitude_ft[is_fast])
        if usual_ft < lowest_ft and is_fast.sum() > 0.1 * flying_count:
            reason = f"aircraft would fly over {least_kt} kt at about {usual_ft:,.0f} ft"
            evidence.doubt("altitude", reason)


def _check_airspeed(sample: Sample, evidence: Evidence) -> None:
    cas_kt = sample["cas"]
    if _quantile(cas_kt, 0.9) > 400:
        evidence.doubt("cas", f"it reaches {_quantile(cas_kt, 0.9):.0f} kt")
    if _quantile(sample["groundspeed"], 0.9) > 700:
        evidence.doubt("groundspeed", "it exceeds 700 kt")
    is_high = sample["altitude"] > 20_000
    if _median(cas_kt[is_high]) < 170 and not _median(sample["groundspeed"][is_high]) > 280:
        evidence.doubt("cas", "it is under 170 kt above 20,000 ft")
    if _median(sample["groundspeed"][sample["altitude"] > 28_000]) < 270:
        evidence.doubt("groundspeed", "it is under 270 kt above 28,000 ft")
    is_flying = cas_kt > 60
    true_kt = cas_kt[is_flying] / _density_root(sample["altitude"][is_flying])
    ratio = _median(sample["groundspeed"][is_flying] / true_kt)
    is_agreed = 0.6 < ratio < 1.6
    suspects = evidence.against.keys() & {"cas", "groundspeed"}
    if np.isnan(ratio) or "altitude" in evidence.against:
        return
    # Speeds that agree share a unit. Of two that disagree, either may be wrong.
    if is_agreed == bool(suspects):
        for name in ("cas", "groundspeed"):
            evidence.doubt(name, f"the ground speed is {ratio:.2f} times the true airspeed")


def _check_inbound(sample: Sample, evidence: Evidence) -> None:
    """Tracks that are all under 6.3 are radians, unless the entries really head north."""
    if not _median(angle_between(sample["track"], sample["inbound_deg"])) < 30:
        evidence.doubt("track", "it never exceeds 6.3, as in radians")


def angle_between(one_deg: Array, other_deg: Array) -> Array:
    return np.asarray(abs((one_deg - other_deg + 180) % 360 - 180))


def _density_root(altitude_ft: Array) -> Array:
    """Roughly the calibrated airspeed over the true one, in the standard atmosphere."""
    return np.asarray(np.exp(-np.clip(altitude_ft, 0, 50_000) / 62_000))


def _known(values: Array) -> Array:
    return np.asarray(values[np.isfinite(values)])


def _quantile(values: Array, share: float) -> float:
    """NaN, which fails every comparison, if there are too few values for a verdict."""
    known = np.sort(_known(values))
    return float(known[round(share * (len(known) - 1))]) if len(known) >= _FEWEST else np.nan


def _median(values: Array) -> float:
    return _quantile(values, 0.5)


def _share(is_true: Array) -> float:
    return np.count_nonzero(is_true) / len(is_true) if len(is_true) >= _FEWEST else np.nan


def _share_near(values: Array, target: float, tolerance: float) -> float:
    """The share that differ from the target by less than this part of it."""
    return _share(abs(values / target - 1) < tolerance)


def _share_on_steps(values: Array, step: float, tolerance: float = 0.51) -> float:
    """The share that are multiples of the step, or were before they were rounded."""
    return _share(abs(values - step * np.round(values / step)) <= tolerance)
