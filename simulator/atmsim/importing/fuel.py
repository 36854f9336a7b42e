"""Estimate the fuel of the imported flights that have an aircraft type."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from atmsim.api.airspeeds import true_airspeed_mps
from atmsim.compiled import Array
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.fuel import estimate_fuel
from atmsim.fuel.estimate import LONGEST_GAP_S, mass_limits_kg
from atmsim.importing.findings import Findings
from atmsim.importing.rows import TIME_S, with_missing_columns
from atmsim.scenario.known_types import known_types
from atmsim.units import FT, KT, MINUTE

_COLUMNS = ("mass_kg", "fuel_kg", "co2_kg", "fuel_basis")
_INPUTS = ("altitude", "groundspeed", "track", "cas", "tas", "mass")
_USED = pl.selectors.by_name("flight", "timestamp", *_INPUTS, require_all=False)
_SPEED_NAMES = {"cas": "calibrated airspeed", "tas": "true airspeed", "groundspeed": "ground speed"}
_FASTEST_KT = 800
_HIGHEST_FT = 60_000
# No wind explains a true airspeed that is further than this from the ground speed, as a ratio.
_AIRSPEED_RATIOS = (0.65, 1.5)
_MOST_NAMED_TYPES = 12


def with_fuel(flights: pl.DataFrame, in_the_air: pl.LazyFrame, findings: Findings) -> pl.DataFrame:
    """The `flights` table with its estimates. The rows are sorted by `flight` and time."""
    typecodes = flights["typecode"].str.strip_chars().str.to_uppercase()
    if not typecodes.count():
        return flights
    is_known = typecodes.is_in(known_types()).fill_null(False)
    _note_types_without_fuel(typecodes.filter(~is_known), findings)

    rows = with_missing_columns(in_the_air.select(_USED).collect(), pl.Float32, _INPUTS)
    columns = {name: rows[name].to_numpy() for name in _INPUTS}
    columns["time_s"] = rows.select(TIME_S).to_series().to_numpy()
    starts = np.searchsorted(rows["flight"].to_numpy(), np.arange(len(flights) + 1))
    estimates: list[dict[str, Any]] = [{}] * len(flights)
    remarks: Counter[str] = Counter()
    for number in is_known.arg_true():
        own = {name: each[starts[number] : starts[number + 1]] for name, each in columns.items()}
        estimates[number] = _estimate(typecodes[number], own, remarks)
    for remark, count in remarks.items():
        findings.note(f"Fuel: {count:,} flight(s) {remark}")
    table = pl.DataFrame(estimates, {name: SCHEMAS["flights"][name] for name in _COLUMNS})
    if table["fuel_kg"].count():
        findings.note(
            f"Fuel and CO2 of {table['fuel_kg'].count():,} flight(s) are estimates for their time "
            "in the air; the column fuel_basis says from what"
        )
    return flights.with_columns(table.with_columns(pl.col("fuel_kg", "co2_kg").round(2)))


def _note_types_without_fuel(typecodes: pl.Series, findings: Findings) -> None:
    if typecodes.is_empty():
        return
    counts = Counter(typecodes.fill_null("no type"))
    listed = ", ".join(
        f"{name} ({count:,})" for name, count in counts.most_common(_MOST_NAMED_TYPES)
    )
    if len(counts) > _MOST_NAMED_TYPES:
        listed += ", ..."
    findings.note(f"Fuel: {len(typecodes):,} flight(s) of no known type have none: {listed}")


def _estimate(typecode: str, flight: dict[str, Array], remarks: Counter[str]) -> dict[str, Any]:
    """One flight's columns, from the best speed that it has. What was wrong goes in `remarks`."""
    altitude_ft = np.where(flight["altitude"] <= _HIGHEST_FT, flight["altitude"], np.nan)
    mass_kg = _recorded_mass_kg(typecode, flight["mass"], remarks)
    for speed, speeds_kt in _speeds_kt(flight, remarks):
        speed_argument: dict[str, Any] = {f"{speed}_kt": speeds_kt}
        try:
            estimate = estimate_fuel(
                typecode,
                flight["time_s"],
                altitude_ft,
                track_deg=flight["track"],
                mass_kg=mass_kg,
                **speed_argument,
            )
        except InputError:  # Too few values, or too long a gap.
            continue
        mass = "assumed mass" if mass_kg is None else "recorded mass"
        return {
            "mass_kg": estimate.mass_kg,
            "fuel_kg": estimate.fuel_kg,
            "co2_kg": estimate.co2_kg,
            "fuel_basis": f"estimate from {_SPEED_NAMES[speed]} and {mass}",
        }
    remarks[
        "have none, because they were not seen in the air with an altitude and a speed, "
        f"or not for over {LONGEST_GAP_S // MINUTE} minutes"
    ] += 1
    return {}


def _recorded_mass_kg(typecode: str, masses_kg: Array, remarks: Counter[str]) -> Array | None:
    """The masses that the type can have, unless most of those that were recorded are others."""
    lowest_kg, highest_kg = mass_limits_kg(typecode)
    is_possible = (masses_kg >= lowest_kg) & (masses_kg <= highest_kg)
    if 2 * is_possible.sum() > np.count_nonzero(masses_kg > 0):
        return np.where(is_possible, masses_kg, np.nan)
    if (masses_kg > 0).any():
        remarks["have an impossible mass, so the usual one is assumed; see --unit mass"] += 1
    return None


def _speeds_kt(flight: dict[str, Array], remarks: Counter[str]) -> Iterator[tuple[str, Array]]:
    """The speeds from which an estimate could be made, best first."""
    times_s = flight["time_s"]
    for name in _SPEED_NAMES:
        speeds_kt = np.where(
            (flight[name] > 0) & (flight[name] <= _FASTEST_KT), flight[name], np.nan
        )
        known_s = times_s[np.isfinite(speeds_kt)]
        if name == "groundspeed":
            yield name, speeds_kt
        elif not len(known_s) or np.ptp(known_s) < np.ptp(times_s) - MINUTE:
            continue  # An airspeed for only a part of the flight would leave out the rest.
        elif _fits_ground_speed(name, speeds_kt, flight):
            yield name, speeds_kt
        else:
            remarks[f"have a {name} that no wind explains, so it is unused; see --unit {name}"] += 1


def _fits_ground_speed(name: str, speeds_kt: Array, flight: dict[str, Array]) -> bool:
    if name == "cas":
        speeds_kt = true_airspeed_mps(speeds_kt * KT, flight["altitude"] * FT) / KT
    is_known = (flight["groundspeed"] > 0) & np.isfinite(speeds_kt)
    if not is_known.any():
        return True
    ratio = np.median(speeds_kt[is_known] / flight["groundspeed"][is_known])
    return bool(_AIRSPEED_RATIOS[0] <= ratio <= _AIRSPEED_RATIOS[1])
