"""The world's records as the tables of a dataset: in trade units, with latitudes and names."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.cleaning.cleaner import Cleaner
from atmsim.cleaning.reports import Reports
from atmsim.compiled import Array
from atmsim.control.strips import Strip
from atmsim.datasets.tables import make_table, timestamps
from atmsim.simulation.fuel_meter import FuelMeter
from atmsim.simulation.traffic import OperationRow
from atmsim.surveillance.measurement import rounded_velocity
from atmsim.surveillance.recorder import recorded_channels
from atmsim.units import FPM, FT, KT, NM
from atmsim.world.flights import Flight
from atmsim.world.kernels import records
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.separation import Loss
from atmsim.world.storms import SCAN_PERIOD_S
from atmsim.world.world import World

_CALM_KT = 0.5
_TURNS = ["left", None, "right"]  # From LEFT to RIGHT.


def flight_id(run: int, number: int) -> str:
    """The name that a flight has in all tables."""
    return f"R{run}F{number:06d}"


def flight_number(name: str) -> int:
    """The reverse of `flight_id`."""
    return int(name.rpartition("F")[2])


class TableBuilder:
    """Builds each table of one run, from rows that the caller has taken out of the world."""

    def __init__(self, world: World, strips: Mapping[int, Strip], run: int) -> None:
        self._world = world
        self._airspace = world.airspace
        self._strips = strips
        self._run = run
        demand = world.demand
        self._surveillance = world.new_surveillance()
        self._cleaner = Cleaner(len(world.flights), dropped=Counter(), mended=Counter())
        numbers = range(len(world.flights))
        # The multipliers scatter the flight numbers and addresses without repeating any.
        callsigns = [
            demand.callsigns[number] or f"{demand.airlines[number]}{1000 + number * 7919 % 9000}"
            for number in numbers
        ]
        names = {
            "flight_id": [flight_id(run, number) for number in numbers],
            "icao24": [f"{0x780000 + number * 40503 % 0x100000:06x}" for number in numbers],
            "callsign": callsigns,
            "airline": demand.airlines,
            "typecode": demand.typecodes,
        }
        self._names = {name: pl.Series(values, dtype=pl.String) for name, values in names.items()}

    def motion(self, truth: Array, wanted: Collection[str]) -> dict[str, pl.DataFrame]:
        """Those that are wanted of `truth`, `recorder`, `reports` and `tracks`, from TRUTH rows."""
        tables = {}
        sensors = self._world.scenario.sensors
        recorder = sensors.recorder
        if "truth" in wanted or "recorder" in wanted:
            rows = self._identity(truth) | {"phase": pl.Series(PHASES).gather(truth["phase"])}
            channels = self._motion(truth) | {
                "cas": truth["cas_mps"] / KT,
                "pitch": np.degrees(truth["pitch_rad"]),
                "acceleration": truth["axial_g"],
            }
            if "truth" in wanted:
                more = {"holding": truth["holding"]}
                if sensors.pressure_altitude:
                    more["pressure_altitude"] = self._world.pressure_altitude.of(truth) / FT
                tables["truth"] = make_table("truth", rows | channels | more)
            if "recorder" in wanted and recorder:
                recorded = recorded_channels(channels, truth, self._world.demand.keys, recorder)
                tables["recorder"] = make_table("recorder", rows | recorded)
        if "reports" in wanted or "tracks" in wanted:
            reports = self._as_sent(self._surveillance.reports(truth))
            if "reports" in wanted:
                tables["reports"] = self._reports_table("reports", reports)
            if "tracks" in wanted:
                _, cleaned = self._cleaner.clean(reports)
                tables["tracks"] = self._reports_table("tracks", cleaned)
        return tables

    def flights(self, numbers: Array, fuel: FuelMeter | None = None) -> pl.DataFrame:
        """The `flights` table of the flights with these numbers, as far as it is known.

        With a meter, which is for all flights once they have ended, it has their fuel.
        """
        arrays = self._world.states.arrays
        flights = [self._world.flights[number] for number in numbers.tolist()]
        strips = [self._strips.get(flight.number) for flight in flights]
        planned = [flight.planned_route for flight in flights]
        flown = [strip and strip.route for strip in strips]
        waits_s = np.array([strip.wait_s if strip else 0.0 for strip in strips], float)
        undelayed_s = np.array([strip.undelayed_s if strip else np.nan for strip in strips], float)
        departs = arrays.flights["departs"][numbers] != records.NONE
        events_s = {
            event: arrays.aircraft[f"{event}_s"][numbers]
            for event in ("takeoff", "entry", "landing", "end")
        }
        events_s["start"] = np.array([flight.start_s for flight in flights], float)
        columns: dict[str, Any] = {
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
            "outside_wait_s": np.where(departs, 0.0, waits_s),
            "runway_wait_s": np.where(departs, waits_s, 0.0),
            "delay_s": np.maximum(events_s["landing"] - undelayed_s, 0).round(3),
            "holding_s": arrays.aircraft["holding_s"][numbers],
            "go_arounds": arrays.aircraft["go_arounds"][numbers],
        }
        rows = pl.Series(numbers, dtype=pl.UInt32)
        columns |= {name: values[rows] for name, values in self._names.items()}
        columns |= {f"{event}_time": self._times(times_s) for event, times_s in events_s.items()}
        if fuel:
            columns |= fuel.columns(waits_s)
        return make_table("flights", columns)

    def clearances(self, rows: Array) -> pl.DataFrame:
        """From CLEARANCE rows."""
        has_place = np.isfinite(rows["x_m"])
        latitude = np.full(len(rows), np.nan)
        longitude = np.full(len(rows), np.nan)
        latitude[has_place], longitude[has_place] = self._airspace.frame.to_geographic(
            rows["x_m"][has_place], rows["y_m"][has_place]
        )
        speed_kt = (rows["speed_mps"] / KT).round()
        columns = {
            "kind": pl.Series(records.CLEARANCE_KINDS).gather(rows["kind"]),
            "level_m": rows["level_m"].round(),
            "speed_kt": np.where(np.isinf(speed_kt), np.nan, speed_kt),
            "heading_deg": (rows["heading_deg"] - 1) % 360 + 1,
            "turn": pl.Series(_TURNS).gather(rows["turn"] - records.LEFT),
            "distance_nm": (rows["distance_m"] / NM).round(2),
            "latitude": latitude,
            "longitude": longitude,
            "fix": _named(self._airspace.fix_names, rows["fix"]),
            "runway": _named(self._airspace.runway_names, rows["runway"]),
        }
        return make_table("clearances", self._identity(rows) | columns)

    def interventions(self, given: Mapping[str, Array]) -> pl.DataFrame:
        """From the CLEARANCE rows of each plug-in controller, by its label."""
        tables = []
        for label, rows in given.items():
            kinds = pl.Series(records.CLEARANCE_KINDS).gather(rows["kind"])
            columns = self._identity(rows) | {"controller": label, "kind": kinds}
            tables.append(make_table("interventions", columns))
        return pl.concat(tables).sort("timestamp", maintain_order=True)

    def intents(self, rows: Array) -> pl.DataFrame:
        """From INTENT rows."""
        frame = self._airspace.frame
        latitude, longitude = frame.to_geographic(rows["x_m"], rows["y_m"])
        east = np.sin(rows["track_rad"])
        north = np.cos(rows["track_rad"])
        _, track_deg = frame.to_true_velocity(latitude, longitude, east, north)
        columns = {"turn_time": self._times(rows["turn_s"]), "track": track_deg}
        return make_table("intents", self._identity(rows) | columns)

    def weather(self, start_s: int, end_s: int) -> pl.DataFrame:
        """The half-hourly reports from `start_s` until before `end_s`, rounded as in a METAR."""
        weather = self._world.weather
        rows = np.arange(np.ceil(start_s / WIND_PERIOD_S), end_s / WIND_PERIOD_S).astype(np.int64)
        wind = weather.wind[rows, 0]
        speed_kt = np.abs(wind) / KT
        from_deg = np.degrees(np.arctan2(-wind.real, -wind.imag))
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

    def storms(self, start_s: int, end_s: int) -> pl.DataFrame:
        """The weather radar's scans from `start_s` until before `end_s`."""
        scans_s = range(start_s + -start_s % SCAN_PERIOD_S, end_s, SCAN_PERIOD_S)
        cells = [cell for time_s in scans_s for cell in self._world.storms.last_scan(time_s)]
        latitude, longitude = self._airspace.frame.to_geographic(
            np.array([cell.x_m for cell in cells]), np.array([cell.y_m for cell in cells])
        )
        columns = {
            "run": self._run,
            "timestamp": self._times(np.array([cell.time_s for cell in cells], np.int64)),
            "storm": [cell.name for cell in cells],
            "latitude": latitude,
            "longitude": longitude,
            "radius_m": [cell.radius_m for cell in cells],
            "top": [cell.top_m / FT for cell in cells],
        }
        return make_table("storms", columns)

    def operations(self, rows: Sequence[OperationRow]) -> pl.DataFrame:
        """From the changes of what is in force."""
        columns: dict[str, Any] = {
            name: [getattr(row, name) for row in rows] for name in OperationRow._fields
        }
        times = self._times(np.array(columns.pop("time_s"), float))
        return make_table("operations", {"run": self._run, "timestamp": times} | columns)

    def separation(self, losses: Sequence[Loss]) -> pl.DataFrame:
        """From the losses of separation."""
        ids = self._names["flight_id"]
        columns = {
            "run": self._run,
            "flight_id": ids.gather(np.array([loss.flight for loss in losses], np.int64)),
            "other_flight_id": ids.gather(
                np.array([loss.other_flight for loss in losses], np.int64)
            ),
            "start_time": self._times(np.array([loss.start_s for loss in losses], float)),
            "end_time": self._times(np.array([loss.end_s for loss in losses], float)),
            "least_horizontal_m": [loss.least_horizontal_m for loss in losses],
            "least_vertical_m": [loss.least_vertical_m for loss in losses],
            "controlled": [
                loss.flight in self._strips and loss.other_flight in self._strips for loss in losses
            ],
        }
        return make_table("separation", columns)

    def routes(self) -> pl.DataFrame:
        """The points of all published routes."""
        airspace = self._airspace
        points = airspace.waypoints
        columns: dict[str, Any] = {"run": self._run, "route": [], "point": [], "runway": []}
        for route in airspace.routes.values():
            size = len(route.variants[0])
            columns["route"] += [route.name] * size
            columns["point"] += range(size)
            columns["runway"] += [route.spec.departs] + [None] * (size - 2) + [route.spec.lands]
        levels_m = [
            airspace.spec.runways[runway].elevation_m if runway else level_m
            for runway, level_m in zip(columns["runway"], points["level_m"], strict=True)
        ]
        columns["latitude"], columns["longitude"] = airspace.frame.to_geographic(
            points["x_m"], points["y_m"]
        )
        columns["fix"] = _named(airspace.fix_names, points["fix"])
        columns["altitude"] = np.array(levels_m) / FT
        return make_table("routes", columns)

    def _as_sent(self, rows: Array) -> Reports:
        """REPORT rows as a feed of the scenario's sensors would give them."""
        sensors = self._world.scenario.sensors
        columns = self._motion(rows)
        columns["flight"] = rows["flight"]
        columns["time_ms"] = 1000 * (rows["time_s"] + np.int64(self._world.clock.epoch_unix_s))
        if not sensors.reports_velocity:
            columns["onground"] = np.full(len(rows), np.nan)
        elif sensors.velocity_step_kt:
            columns["groundspeed"], columns["track"] = rounded_velocity(
                columns["groundspeed"], columns["track"], sensors.velocity_step_kt
            )
        return Reports.from_columns(columns)

    def _reports_table(self, name: str, reports: Reports) -> pl.DataFrame:
        time_s = reports.time_ms // 1000 - self._world.clock.epoch_unix_s
        identity = self._identity(
            {"flight": reports.flight, "time_s": time_s}, "icao24", "callsign"
        )
        onground = pl.Series(reports.onground, nan_to_null=True).cast(pl.Boolean)
        return make_table(name, reports._asdict() | identity | {"onground": onground})

    def _times(self, world_s: Array) -> pl.Series:
        return timestamps(world_s + np.int64(self._world.clock.epoch_unix_s))

    def _identity(self, rows: Array | Mapping[str, Array], *more_names: str) -> dict[str, Any]:
        """The columns that say of which flight and time each row is."""
        flights = pl.Series(rows["flight"].astype(np.uint32))
        names = {name: self._names[name][flights] for name in ("flight_id", *more_names)}
        return {"run": self._run, "timestamp": self._times(rows["time_s"])} | names

    def _motion(self, rows: Array) -> dict[str, Array]:
        """The columns that TRUTH and REPORT rows have in common."""
        frame = self._airspace.frame
        latitude, longitude = frame.to_geographic(rows["x_m"], rows["y_m"])
        speed_mps, track_deg = frame.to_true_velocity(
            latitude,
            longitude,
            rows["east_mps"].astype(np.float32),
            rows["north_mps"].astype(np.float32),
        )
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
    """The names with these indices. NONE is the index of the last item, which is a null."""
    return pl.Series([*names, None], dtype=pl.String).gather(numbers.astype(np.int64))
