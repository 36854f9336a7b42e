"""Find values that the positions contradict in a way that no unit explains.

The samples are those of `unit_evidence`. Each finding says what is wrong, and what to do.
"""

import numpy as np

from atmsim.compiled import Array
from atmsim.importing.unit_evidence import Evidence, Sample, angle_between
from atmsim.units import KT, MINUTE

_FEWEST = 20  # Values that a verdict needs.
_STEEP_FPM = 300
_SLOW_JET_KT = 150
_LONGEST_DELAY_S = 30 * MINUTE  # Of the quickest tenth of a log's arrivals.


def check_tracks(sample: Sample, evidence: Evidence, is_whole: bool) -> None:
    """Add to the evidence. `is_whole` says that the sample is not just one file among many."""
    if "track" not in evidence.against and not evidence.are_coordinates_swapped:
        fault = _track_fault(sample, is_whole)
        if fault:
            evidence.contradictions["track"] = fault
    if _holds_for(sample["groundspeed"][sample["is_straight"]] == 0, share=0.5):
        evidence.contradictions["groundspeed"] = (
            f"groundspeed is 0 while the positions move at flying speed; {_derive('groundspeed')}"
        )
    fault = _vertical_rate_fault(sample)
    if fault:
        evidence.contradictions["vertical_rate"] = f"{fault}; {_derive('vertical_rate')}"


def check_arrivals(sample: Sample, evidence: Evidence) -> None:
    """Add to the evidence, if even the quickest arrivals take far longer than a direct flight."""
    speed_kt = np.where(sample["groundspeed"] > 0, sample["groundspeed"], _SLOW_JET_KT)
    delay_s = sample["flight_s"] - sample["distance_m"] / (speed_kt * KT)
    is_known = np.isfinite(delay_s)
    if _holds_for(delay_s[is_known] > _LONGEST_DELAY_S, share=0.9):
        evidence.contradictions["landing_time"] = (
            f"arrivals take a median of {np.median(sample['flight_s'][is_known]) / MINUTE:.0f} "
            f"minutes, {np.median(delay_s[is_known]) / MINUTE:.0f} more than a direct flight from "
            "their entries. entry_time and landing_time seem to be in different time zones; write "
            "both in one. If the times are right, leave out the positions with "
            "--column entry_latitude= --column entry_longitude="
        )


def _track_fault(sample: Sample, is_whole: bool) -> str | None:
    # Impossible tracks are left out, because the cleaning replaces them.
    is_usable = sample["is_straight"] & (sample["track"] >= -180) & (sample["track"] <= 360)
    track_deg = sample["track"][is_usable]
    measured_deg = sample["measured_deg"][is_usable]
    error_deg = angle_between(track_deg, measured_deg)
    if not _holds_for(error_deg > 15, share=0.5):
        return None
    remedy = _derive("track")
    if _holds_for(track_deg == 0, share=0.5):
        return f"track is 0 whichever way the positions move; {remedy}"
    mirrored = (
        "the positions move {} where track says {}, as if {} had lost its sign or had the wrong "
        "one; correct it in the file. If the positions are right, {}"
    )
    for corrected_deg, fault in (
        (-track_deg, mirrored.format("east", "west", "longitude", remedy)),
        (180 - track_deg, mirrored.format("north", "south", "latitude", remedy)),
        (
            90 - track_deg,
            f"track counts anticlockwise from east, not clockwise from north; {remedy}",
        ),
    ):
        if _holds_for(angle_between(corrected_deg, measured_deg) < 5, share=0.5):
            return fault
    # A magnetic heading in a wind differs by less, and one flight's track may be stuck.
    if is_whole and _holds_for(error_deg > 45, share=0.5):
        return f"track is about {np.median(error_deg):.0f}° off the positions' motion; {remedy}"
    return None


def _vertical_rate_fault(sample: Sample) -> str | None:
    is_known = np.isfinite(sample["mean_rate_fpm"])
    climb_fpm = sample["climb_fpm"][is_known]
    rate_fpm = sample["mean_rate_fpm"][is_known]
    # Noisy altitudes go the wrong way too, but not at the reported rate.
    is_opposite = abs(climb_fpm + rate_fpm) < 0.4 * abs(rate_fpm)
    if _holds_for(is_opposite[climb_fpm < -_STEEP_FPM], share=0.6):
        return "vertical_rate is positive where the altitudes fall, so its sign is lost or reversed"
    if _holds_for(is_opposite[climb_fpm > _STEEP_FPM], share=0.6):
        return "vertical_rate is negative where the altitudes rise, so its sign is lost or reversed"
    # Noise does not keep to one direction for two chords on end.
    earlier_fpm = sample["earlier_climb_fpm"][is_known]
    is_rising = np.minimum(climb_fpm, earlier_fpm) > _STEEP_FPM
    is_falling = np.maximum(climb_fpm, earlier_fpm) < -_STEEP_FPM
    is_sustained = (is_rising | is_falling)[abs(climb_fpm) > _STEEP_FPM]
    if not rate_fpm.any() and _holds_for(is_sustained, share=0.6):
        return "vertical_rate is 0 while the altitudes change"
    return None


def _derive(name: str) -> str:
    return f"add --column {name}= to have it derived"


def _holds_for(is_true: Array, share: float) -> bool:
    """Whether there are enough values for a verdict, and more than this share of them is true."""
    return len(is_true) >= _FEWEST and bool(is_true.mean() > share)
