"""The world's state as the tables of a dataset."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.compiled import Array
from atmsim.datasets.tables import make_table, timestamps
from atmsim.units import FPM, FT, KT
from atmsim.world import sensors, waypoints
from atmsim.world.flights import Flight
from atmsim.world.kernels import records
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.kernels.records import NONE
from atmsim.world.separation import Loss
from atmsim.world.traffic import Operation, Traffic

_CALM_KT = 0.5


class Logbook:
    def __init__(self, traffic: Traffic, run: int) -> None:
        self._run = run
        self._traffic = traffic
        self._chart = traffic.chart
        self._records = traffic.sky.setting.flights
        self._keys, demand = traffic.demand.keys, traffic.demand
        # The multipliers scatter the flight numbers without repeating any.
        callsigns = [
            callsign or f"{airline}{1000 + number * 7919 % 9000}"
            for number, (callsign, airline) in enumerate(
                zip(demand.callsigns, demand.airlines, strict=True)
            )
        ]
        numbers = range(len(callsigns))
        self._names = {
            name: pl.Series(values, dtype=pl.String)
            for name, values in {
                "flight_id": [f"R{run}F{number:06d}" for number in numbers],
                "icao24": [f"{0x780000 + number * 40503 % 0x100000:06x}" for number in numbers],
                "callsign": callsigns,
                "airline": demand.airlines,
                "typecode": demand.typecodes,
            }.items()
        }

    def motion(self, truth: Array, wanted: Collection[str]) -> dict[str, pl.DataFrame]:
        """Those of `truth`, `tracks` and `recorder` that are wanted."""
        tables, spec = {}, self._traffic.scenario.sensors
        if "truth" in wanted or "recorder" in wanted:
            rows = self._rows(truth) | {"phase": pl.Series(PHASES).gather(truth["phase"])}
            channels = self._motion(truth) | {
                "cas": truth["cas_mps"] / KT,
                "pitch": np.degrees(truth["pitch_rad"]),
                "acceleration": truth["axial_g"],
            }
            if "truth" in wanted:
                tables["truth"] = make_table(
                    "truth", rows | channels | {"holding": truth["holding"]}
                )
            if "recorder" in wanted and spec.recorder:
                recorded = sensors.recorded(channels, truth, self._keys, spec.recorder)
                tables["recorder"] = make_table("recorder", rows | recorded)
        if "tracks" in wanted:
            seen = sensors.reports(truth, self._keys, spec)
            columns = self._rows(seen, "icao24", "callsign") | sensors.quantised(
                self._motion(seen), spec
            )
            tables["tracks"] = make_table("tracks", columns)
        return tables

    def flights(self, flights: Sequence[Flight]) -> pl.DataFrame:
        numbers = np.array([flight.number for flight in flights], np.int64)
        facts = self._records[numbers]
        waits_s = np.array([flight.wait_s for flight in flights], float)
        planned = [flight.planned_route for flight in flights]
        flown = [flight.route for flight in flights]
        undelayed_s = np.array([flight.undelayed_s for flight in flights], float)
        departs = facts["departs"] != NONE
        columns = {name: values.gather(numbers) for name, values in self._names.items()} | {
            "run": self._run,
            "kind": [route.kind if route else "enroute" for route in planned],
            "wake": [flight.wake for flight in flights],
            "stream": [flight.stream or None for flight in flights],
            "planned_route": [route and route.name for route in planned],
            "planned_runway": [
                route and (route.spec.lands or route.spec.departs) for route in planned
            ],
            "route": [route and route.name for route in flown],
            "runway": [route and (route.spec.lands or route.spec.departs) for route in flown],
            "takeoff_runway": [route and route.spec.departs for route in planned],
            "entry_fix": [_entry_fix(flight) for flight in flights],
            "start_time": self._times(np.array([flight.start_s for flight in flights], float)),
            **{
                f"{event}_time": self._times(facts[f"{event}_s"])
                for event in ("takeoff", "entry", "landing", "end")
            },
            "outside_wait_s": waits_s * ~departs,
            "runway_wait_s": waits_s * departs,
            "delay_s": np.maximum(facts["landing_s"] - undelayed_s, 0).round(3),
            "holding_s": facts["holding_s"],
            "go_arounds": [flight.go_arounds for flight in flights],
        }
        return make_table("flights", columns)

    def clearances(self, rows: Array) -> pl.DataFrame:
        chart, kind, value = self._chart, rows["kind"], rows["value"]
        is_runway = np.isin(
            kind,
            (records.TO_TAKE_OFF, records.TO_LAND, records.TO_GO_AROUND, records.TO_RUNWAY),
        )
        names_fix = np.isin(kind, (records.TO_DIRECT, records.TO_HOLD, records.TO_RESUME))
        columns = {
            "kind": pl.Series(records.CLEARANCES).gather(kind),
            "level_m": np.where(kind == records.TO_LEVEL, value.round(), np.nan),
            "speed_kt": np.where(kind == records.TO_SPEED, (value / KT).round(), np.nan),
            "heading_deg": np.where(
                kind == records.TO_HEADING, (np.degrees(value).round() - 1) % 360 + 1, np.nan
            ),
            "fix": _named(chart.fix_names, np.where(names_fix, rows["fix"], NONE)),
            "runway": _named(chart.runway_names, np.where(is_runway, value, NONE)),
        }
        return make_table("clearances", self._rows(rows) | columns)

    def intents(self, rows: Array) -> pl.DataFrame:
        """Each row replaces the flight's last. Where its next turn is not declared, it is null."""
        frame, track_rad = self._chart.frame, rows["track_rad"]
        place = frame.to_geographic(rows["x_m"], rows["y_m"])
        track_deg = frame.to_true_velocity(*place, np.sin(track_rad), np.cos(track_rad))[1]
        return make_table(
            "intents",
            self._rows(rows) | {"turn_time": self._times(rows["turn_s"]), "track": track_deg},
        )

    def weather(self, start_s: int, end_s: int) -> pl.DataFrame:
        """Half-hourly observations, rounded as in a METAR."""
        weather = self._traffic.weather
        rows = np.arange(-(-start_s // WIND_PERIOD_S), -(-end_s // WIND_PERIOD_S))
        wind = weather.wind[rows, 0]
        speed_kt, from_deg = np.abs(wind) / KT, np.degrees(np.arctan2(-wind.real, -wind.imag))
        columns = {
            "run": self._run,
            "timestamp": self._times(rows * WIND_PERIOD_S),
            "wind_direction": np.where(speed_kt <= _CALM_KT, 0, (from_deg.round(-1) - 1) % 360 + 1),
            "wind_speed": speed_kt.round(),
            "qnh": np.floor(weather.qnh_hpa[rows]),
            "visibility": weather.visibility_m[rows] // 100 * 100,
            "weather": weather.kind[rows].tolist(),
        }
        return make_table("weather", columns)

    def operations(self, rows: Sequence[Operation]) -> pl.DataFrame:
        columns: dict[str, Any] = {
            name: [getattr(row, name) for row in rows] for name in Operation._fields
        }
        times = self._times(np.array(columns.pop("time_s"), float))
        return make_table("operations", {"run": self._run, "timestamp": times} | columns)

    def separation(self, losses: Sequence[Loss]) -> pl.DataFrame:
        flights, names = self._traffic.flights, self._names["flight_id"]
        columns = {
            "run": self._run,
            "flight_id": [names[loss.flight] for loss in losses],
            "other_flight_id": [names[loss.other_flight] for loss in losses],
            "start_time": self._times(np.array([loss.start_s for loss in losses], float)),
            "end_time": self._times(np.array([loss.end_s for loss in losses], float)),
            "least_horizontal_m": [loss.least_horizontal_m for loss in losses],
            "least_vertical_m": [loss.least_vertical_m for loss in losses],
            "controlled": [
                bool(flights[loss.flight].route and flights[loss.other_flight].route)
                for loss in losses
            ],
        }
        return make_table("separation", columns)

    def routes(self) -> pl.DataFrame:
        chart, columns = self._chart, dict[str, Any](run=self._run, route=[], point=[], runway=[])
        for route in chart.routes.values():
            size = len(route.variants[0])
            columns["route"] += [route.name] * size
            columns["point"] += range(size)
            columns["runway"] += [route.spec.departs, *[None] * (size - 2), route.spec.lands]
        points = waypoints.joined(
            waypoints.at([]), *(route.variants[0] for route in chart.routes.values())
        )
        runways = chart.airspace.runways
        levels_m = [
            runways[runway].elevation_m if runway else level_m
            for runway, level_m in zip(columns["runway"], points["level_m"], strict=True)
        ]
        columns["latitude"], columns["longitude"] = chart.frame.to_geographic(
            points["x_m"], points["y_m"]
        )
        columns["fix"] = _named(chart.fix_names, points["fix"])
        columns["altitude"] = np.array(levels_m) / FT
        return make_table("routes", columns)

    def _times(self, world_s: Array) -> pl.Series:
        return timestamps(world_s + np.int64(self._traffic.clock.epoch_unix_s))

    def _rows(self, rows: Array, *names: str) -> dict[str, Any]:
        flights = pl.Series(rows["flight"].astype(np.uint32))
        named = {name: self._names[name].gather(flights) for name in ("flight_id", *names)}
        return {"run": self._run, "timestamp": self._times(rows["time_s"]), **named}

    def _motion(self, rows: Array) -> dict[str, Array]:
        frame = self._chart.frame
        east_mps, north_mps = rows["east_mps"].copy(), rows["north_mps"].copy()
        latitude, longitude = frame.to_geographic(rows["x_m"], rows["y_m"])
        speed_mps, track_deg = frame.to_true_velocity(latitude, longitude, east_mps, north_mps)
        return {
            "latitude": latitude,
            "longitude": longitude,
            "altitude": rows["z_m"] / FT,
            "groundspeed": speed_mps / KT,
            "track": track_deg,
            "vertical_rate": rows["climb_mps"] / FPM,
            "onground": rows["onground"],
        }


def _entry_fix(flight: Flight) -> str | None:
    has_own_entry = flight.supplied and flight.supplied.latitude_deg is not None
    return flight.planned_route.entry_fix if flight.planned_route and not has_own_entry else None


def _named(names: list[str], numbers: Array) -> pl.Series:
    """NONE becomes null."""
    return pl.Series([*names, None], dtype=pl.String).gather(numbers.astype(np.int64))
