"""Draw an airport at random: its runways, airspace, traffic, weather, controllers and sensors."""

import math
import string
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import TypeVar

import numpy as np

from atmsim import noise
from atmsim.airports import climate, traffic, typical
from atmsim.airports.airspace import Entries, Layout, Partner, airspace_data
from atmsim.airports.configurations import choose_configurations
from atmsim.airports.places import Data, PlacedRunway, bearing_deg, both_directions, toward
from atmsim.airports.procedures import Shape, Stream
from atmsim.geometry import LocalFrame
from atmsim.scenario.random_airport import RandomAirport
from atmsim.units import NM

Option = TypeVar("Option")

_LEAST_STREAM_GAP_DEG = 48  # So that each stream and each exit has its own point of the compass.
_FIRST_START_H = 6
_LAST_START_H = 19
_PARTNERS = 4
_HIGHLAND_SHARE = 0.15
_LOWLAND_M = 400
_SCATTER = 0.15
_SHORTEST_PUBLISHED_FINAL_NM = 8.5

# How often each layout is drawn, and how far each of its parallels lies to the right of the first.
_LAYOUTS = {
    "single": (0.3, ()),
    "crossing": (0.15, ()),
    "close parallels": (0.15, (400,)),
    "wide parallels": (0.3, (1800,)),
    "three parallels": (0.1, (1800, 3800)),
}


class _Dice:
    """The random numbers of one topic, so that a change to one topic leaves the others alone."""

    def __init__(self, seed: int, topic: str) -> None:
        self._generator = np.random.default_rng(int(noise.key_of(seed, "airport", topic)))

    def between(self, low: float, high: float) -> float:
        """Any value in a range, to two decimals."""
        return round(float(self._generator.uniform(low, high)), 2)

    def mostly_low(self, low: float, high: float, power: float = 2) -> float:
        """A value in a range. The higher the power, the rarer the high ones."""
        return round(low + (high - low) * math.pow(self._generator.random(), power), 2)

    def along(self, share: float, first: float, last: float) -> float:
        """A value near the one that lies this share of the way from `first` to `last`."""
        share = min(max(share + self._generator.normal(0, _SCATTER), 0), 1)
        return round(first + (last - first) * float(share), 2)

    def pick(self, options: Sequence[Option], weights: Sequence[float] | None = None) -> Option:
        """One of the options, by their weights if they have any."""
        chances = np.divide(weights, sum(weights)) if weights else None
        return options[self._generator.choice(len(options), p=chances)]

    def shares(self, names: Iterable[str], evenness: float) -> dict[str, float]:
        """A random weight for each name, around 1. A low `evenness` makes them differ more."""
        return {
            name: round(0.02 + float(self._generator.gamma(evenness, 1 / evenness)), 2)
            for name in names
        }


def draw_airport(ranges: RandomAirport, seed: int, earliest: datetime) -> Data:
    """The description, the start and the drawn sections of the airport that a seed gives.

    The run starts in the airport's daytime, within a day after `earliest`.
    """
    dice = _Dice(seed, "place")
    frame = LocalFrame(dice.between(*ranges.latitude_deg), dice.between(-180, 180))
    lowest_m, highest_m = ranges.elevation_m
    if dice.between(0, 1) > _HIGHLAND_SHARE:
        highest_m = min(highest_m, lowest_m + _LOWLAND_M)
    elevation_m = round(dice.mostly_low(lowest_m, highest_m))
    offset_h = round(frame.longitude / 15)
    local = earliest.astimezone(timezone(timedelta(hours=offset_h)))
    wait_h = (dice.pick(range(_FIRST_START_H, _LAST_START_H + 1)) - local.hour) % 24
    kind = dice.pick(list(_LAYOUTS), [weight for weight, _ in _LAYOUTS.values()])
    # Busy airports have long finals, fixed routes, stepped descents and early speed control.
    busyness = dice.mostly_low(0, 1, power=1.3)
    final_nm = dice.along(busyness, 6.5, 15)
    runways = _runways(_Dice(seed, "runways"), kind, elevation_m)
    layout = _layout(ranges, seed, frame, runways, final_nm)
    return {
        "description": f"A made-up airport at {elevation_m:,} m. Its runways: {kind}",
        "start": (local + timedelta(hours=wait_h)).isoformat(),
        "airspace": {"utc_offset_h": offset_h} | airspace_data(layout),
        "demand": _demand(_Dice(seed, "demand"), ranges, layout, busyness),
        "fleet": _fleet(_Dice(seed, "fleet"), layout),
        "separation": typical.separation_data(layout),
        "control": _control(_Dice(seed, "control"), layout, busyness, final_nm),
        "runway_use": typical.runway_use_data(layout),
        "weather": _weather(_Dice(seed, "weather"), layout),
        "motion": _motion(_Dice(seed, "motion")),
        "sensors": _sensors(_Dice(seed, "sensors"), ranges),
    }


def _runways(dice: _Dice, kind: str, elevation_m: float) -> list[PlacedRunway]:
    """Runways in one of the usual layouts. High airports have longer ones."""
    heading_deg = dice.between(0, 360)
    direction = toward(heading_deg)
    length_m = round(dice.between(2000, 3800) + 0.4 * elevation_m)
    _, spacings_m = _LAYOUTS[kind]
    offsets_m = [0.0] + [spacing_m * dice.between(0.85, 1.2) for spacing_m in spacings_m]
    sides = {1: [""], 2: ["L", "R"], 3: ["L", "C", "R"]}[len(offsets_m)]
    runways = []
    for right_m, side, other_side in zip(offsets_m, sides, reversed(sides), strict=True):
        names = (_number(heading_deg) + side, _number(heading_deg + 180) + other_side)
        middle_m = complex(dice.between(-500, 500), right_m) * direction
        runways += both_directions(names, middle_m, direction, length_m, elevation_m)
    if kind == "crossing":
        across_deg = heading_deg + dice.between(50, 130)
        names = (_number(across_deg), _number(across_deg + 180))
        runways += both_directions(names, 0j, toward(across_deg), 0.85 * length_m, elevation_m)
    return runways


def _number(heading_deg: float) -> str:
    """The number of a runway with this heading.

    >>> _number(2), _number(94)
    ('36', '09')
    """
    return f"{(round(heading_deg / 10) - 1) % 36 + 1:02d}"


def _layout(
    ranges: RandomAirport,
    seed: int,
    frame: LocalFrame,
    runways: Sequence[PlacedRunway],
    final_nm: float,
) -> Layout:
    dice = _Dice(seed, "airspace")
    level_system = dice.pick(["feet", "metric"], [0.8, 0.2])
    fixed_system = ranges.fixed_value("airspace", "level_system")
    if fixed_system in ("feet", "metric"):
        level_system = str(fixed_system)
    shape = Shape(
        entry_nm=dice.between(44, 58),
        hold_nm=dice.between(22, 34),
        final_nm=max(final_nm, _SHORTEST_PUBLISHED_FINAL_NM),
        downwind_nm=dice.between(4.5, 7),
        climb_out_nm=_Dice(seed, "departures").mostly_low(3, 7, power=1.5),
    )
    entries = Entries(
        slope_deg=dice.between(2.2, 2.8),
        speed_kt=round(dice.between(255, 295)),
        spread_nm=dice.between(1, 7),
        level_sd_m=round(dice.between(100, 450)),
        descending_share=dice.between(0.6, 1),
    )
    configurations = choose_configurations(runways, wind_from=runways[0].direction)
    streams = _streams(dice)
    partners = _partners(_Dice(seed, "partners"), ranges, streams, runways[0].elevation_m)
    cruise_dice = _Dice(seed, "cruise")
    partners = [_with_cruise(cruise_dice, ranges, partner) for partner in partners]
    return Layout(frame, configurations, streams, level_system, shape, entries, partners)


def _streams(dice: _Dice) -> list[Stream]:
    """Four to six streams, with uneven gaps between them."""
    count = dice.pick(range(4, 7))
    weights = [dice.between(0.3, 1) for _ in range(count)]
    spare_deg = 360 - count * _LEAST_STREAM_GAP_DEG
    stream_deg = dice.between(0, 360)
    streams = []
    for weight in weights:
        streams.append(Stream(stream_deg % 360, bend_deg=dice.between(-10, 10)))
        stream_deg += _LEAST_STREAM_GAP_DEG + spare_deg * weight / sum(weights)
    return streams


def _partners(
    dice: _Dice, ranges: RandomAirport, streams: Sequence[Stream], elevation_m: float
) -> list[Partner]:
    """Origins and destinations in turn, spread round the airport so that they are well apart."""
    if not ranges.whole_flights_per_hour:
        return []
    shortest_nm, longest_nm = ranges.whole_flight_nm
    partners = []
    for number in range(_PARTNERS):
        partner_deg = streams[0].bearing_deg + 360 * number / _PARTNERS + dice.between(-15, 15)
        distance_nm = shortest_nm * math.pow(longest_nm / shortest_nm, dice.between(0, 1))
        partner = Partner(
            name=f"FIELD{number + 1}",
            place_m=distance_nm * NM * toward(partner_deg),
            elevation_m=elevation_m + round(dice.between(0, 100)),
            is_origin=number % 2 == 0,
            bend=dice.between(-0.12, 0.12),
        )
        partners.append(partner)
    return partners


def _with_cruise(dice: _Dice, ranges: RandomAirport, partner: Partner) -> Partner:
    """Not every flight cruises at the level that suits it best, nor at one level all the way."""
    kind = dice.pick(["regional", "steps down", "free"], [0.2, 0.4, 0.4])
    if kind == "regional":
        return replace(partner, ceiling_m=dice.between(4400, 5600))
    if kind == "steps down":
        step_m = dice.between(600, 3000)
        return replace(partner, step_down_m=step_m, lowest_step_down_m=ranges.lowest_step_down_m)
    return partner


def _demand(dice: _Dice, ranges: RandomAirport, layout: Layout, busyness: float) -> Data:
    peak_per_hour = dice.along(busyness, *ranges.load) * layout.main.landings_per_hour()
    arrivals = dice.shares(layout.arrival_streams(), evenness=3)
    departures = dice.shares(layout.departure_streams(), evenness=3)
    flows = traffic.flows_data(peak_per_hour, arrivals, departures)
    if layout.partners:
        flows["whole_flights"] = {
            "per_hour": ranges.whole_flights_per_hour,
            "stream_shares": {partner.stream: 1 for partner in layout.partners},
        }
    return {"flows": flows}


def _fleet(dice: _Dice, layout: Layout) -> Data:
    usual = traffic.type_weights(layout)
    factors = dice.shares(usual, evenness=1)
    airlines = [f"ZZ{dice.pick(string.ascii_uppercase)}" for _ in range(8)]
    return {
        "type_shares": {name: round(usual[name] * factors[name], 2) for name in usual},
        "airline_shares": dice.shares(airlines, evenness=1),
        "technique_sd": dice.between(0.015, 0.03),
        "reaction_s": dice.between(5, 11),
    }


def _control(dice: _Dice, layout: Layout, busyness: float, final_nm: float) -> Data:
    """From strict routes to free vectoring, and from continuous descents to stepped ones."""
    style = dice.pick(["strict", "mixed", "free"], [0.03 + 0.1 * busyness, 0.2, 0.75])
    share = {"strict": 0.0, "mixed": dice.between(0.4, 0.9), "free": 1.0}[style]
    earliest_leave = max(dice.along(busyness, -0.5, 0.4), 0)
    vectoring = typical.vectoring_data(layout, share) | {
        "leave_share": [earliest_leave, round(earliest_leave + dice.between(0.1, 0.35), 2)],
        "final_nm": final_nm,
        "final_log_sd": dice.between(0.1, 0.22),
        "intercept_deg": [round(dice.between(20, 32)), round(dice.between(38, 45))],
    }
    schedule = [
        (final_nm + dice.along(busyness, 8, 14), dice.pick([210, 220, 220, 230])),
        (dice.along(busyness, 9, 16), dice.pick([180, 180, 190, 200])),
        (dice.between(5.5, 8.5), dice.pick([160, 160, 170])),
    ]
    return {
        "spacing_s": round(dice.between(85, 115)),
        "speed_limit_below_m": typical.speed_limit_below_m(layout),
        "speed_schedule": [
            {"to_go_nm": round(to_go_nm, 1), "speed_kt": speed_kt}
            for to_go_nm, speed_kt in schedule
        ],
        "quiet_arrivals": round(dice.along(busyness, 12, 4)),
        "crews": {"A": {"shortcut_share": dice.along(busyness, 0.95, 0.4)}},
        "longest_vector_nm": typical.LONGEST_VECTOR_NM,
        "descent_deg": dice.between(2.1, 2.8),
        "descent_variation": dice.between(0.7, 1.3),
        "early_descent_nm": dice.along(busyness, 0, 5),
        "stepped_share": dice.along(busyness, 0.05, 0.9),
        "vectoring": vectoring,
    }


def _weather(dice: _Dice, layout: Layout) -> Data:
    """The wind is mostly along the main runway, which is why it was built that way."""
    from_deg = bearing_deg(layout.main.direction) + dice.between(-70, 70)
    wind = climate.wind_data(layout.frame.latitude, from_deg, dice.between(1.5, 9))
    return wind | {
        "wind_area_sd_mps": dice.between(0.8, 2.2),
        "temperature_offset_k": round(dice.between(-15, 15)),
        "qnh_hpa": round(dice.between(1005, 1022)),
        "qnh_sd_hpa": 6,
        "visibility_km": round(dice.between(5, 25)),
        "visibility_log_sd": 0.6,
        "rain_share": dice.mostly_low(0, 0.35),
    }


def _motion(dice: _Dice) -> Data:
    """From calm air to gusty."""
    return {"wind_error_sd_mps": dice.between(1.2, 3), "eddy_sd_mps": dice.between(0.5, 1.3)}


def _sensors(dice: _Dice, ranges: RandomAirport) -> Data:
    """A radar, or a network of ADS-B receivers that may be good or poor."""
    common = {"transition_altitude_m": round(dice.between(900, 5500), -2), "recorder": {}}
    if ranges.fixed_value("sensors", "preset"):
        return common
    if dice.pick(["adsb", "radar"], [0.9, 0.1]) == "radar":
        return {"preset": "radar"} | common
    with_velocity = ranges.velocity_share
    return common | {
        "preset": "adsb",
        "period_s": dice.pick([2, 3, 4, 5, 6, 8]),
        "reports_velocity": dice.pick([True, False], [with_velocity, 1 - with_velocity]),
        "timing_sd_s": dice.between(0.1, 0.25),
        "late_share": dice.mostly_low(0, 0.3),
        "low_dropout_share": dice.mostly_low(0, 0.25),
    }
