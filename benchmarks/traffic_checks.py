"""Measure a dataset's traffic from its written tables, with none of the simulator's own geometry.

`validate.py` prints these figures for 30 days, and the tests assert them on short runs.
"""

import json
from functools import cached_property
from itertools import combinations, islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyproj
import shapely
from scipy.spatial import KDTree

from atmsim.scenario import Scenario
from atmsim.units import DAY, FT, KT, NM
from atmsim.world.aircraft import aircraft_types
from atmsim.world.minima import wake_categories
from atmsim.world.world import World

GEOD = pyproj.Geod(ellps="WGS84")
PROFILE_NM = (40, 30, 20, 10, 5, 2)
CROSSING_SINE = 0.25  # Runways at a smaller angle are parallel.
STALL_SHARE = 1 / 1.23  # Approach speed is 1.23 times the stall speed.


def seconds(column):
    return pl.col(column).dt.epoch("ms") / 1000


class Traffic:
    def __init__(self, folder):
        self.folder = Path(folder)
        manifest = json.loads((self.folder / "manifest.json").read_text(encoding="utf-8"))
        self.scenario = Scenario.model_validate(manifest["scenario"])
        controlled = self.table("flights").drop_nulls("route")  # Nobody separates free flights.
        names = set(controlled["flight_id"])
        losses = manifest["traffic"]["separation_losses"]
        self.reported_losses = [pair for pair in losses if names.issuperset(pair)]
        self.flights = controlled.with_columns(
            n=pl.int_range(pl.len()), entry=seconds("entry_time"), landing=seconds("landing_time")
        )
        self.arrivals = self.flights.filter(kind="arrival").sort("landing")
        centre = self.scenario.airspace.reference
        self.project = pyproj.Proj(
            proj="aeqd", lat_0=centre.latitude_deg, lon_0=centre.longitude_deg, ellps="WGS84"
        )
        number = pl.col("flight_id").cast(pl.Enum(self.flights["flight_id"]), strict=False)
        parts = []
        for file in sorted((self.folder / "truth").iterdir()):
            rows = (
                pl.read_parquet(file)
                .with_columns(n=number.to_physical().cast(pl.Int32))
                .drop_nulls("n")
            )
            x, y = self.project(rows["longitude"].to_numpy(), rows["latitude"].to_numpy())
            rows = rows.with_columns(
                pl.col("phase").cast(pl.Categorical), t=seconds("timestamp"), x=x, y=y
            )
            parts.append(
                rows.drop(
                    "run",
                    "flight_id",
                    "timestamp",
                    "latitude",
                    "longitude",
                    "pitch",
                    "acceleration",
                )
            )
        self.truth = pl.concat(parts).sort("n", maintain_order=True)
        self._first_row = np.searchsorted(self.truth["n"], np.arange(len(self.flights) + 1))

    @cached_property
    def world(self):
        """The run's world before its start, for the rules of its minima and for its wind."""
        return World(self.scenario)

    @cached_property
    def categories(self):
        return wake_categories(self.scenario, aircraft_types(self.scenario))

    def minimum_m(self, leader, follower):
        """The minimum between two rows of `arrivals`, as the first crosses the threshold."""
        return self.world.minima.on_final_m(
            self.categories[leader["typecode"]],
            self.categories[follower["typecode"]],
            self.world.airspace.runway_names.index(leader["runway"]),
            leader["landing"] - self.world.clock.epoch_unix_s,
        )

    def table(self, name):
        return pl.read_parquet(self.folder / name)

    def track(self, n):
        return self.truth[self._first_row[n] : self._first_row[n + 1]]

    def place(self, n, time):
        """Longitude, latitude and altitude, or None if the flight is not in the air then."""
        track = self.track(n)
        if not track["t"][0] <= time <= track["t"][-1]:
            return None
        x, y, z = (np.interp(time, track["t"], track[axis]) for axis in ("x", "y", "altitude"))
        return *self.project(x, y, inverse=True), z

    def spacing_margins_m(self):
        """How far outside its minimum each follower is when its leader crosses the threshold.

        A flight on the downwind leg or overhead may pass nearer. It is not following: it is over
        3,500 ft higher, or over 400 s from landing.
        """
        margins = []
        for _, landings in self.arrivals.group_by("runway"):
            rows = landings.rows(named=True)
            for index, leader in enumerate(rows):
                ahead = self.place(leader["n"], leader["landing"])
                for follower in rows[index + 1 : index + 3]:
                    behind = self.place(follower["n"], leader["landing"])
                    is_soon = follower["landing"] < leader["landing"] + 400
                    if behind and is_soon and behind[2] < ahead[2] + 3500:
                        apart_m = GEOD.inv(*ahead[:2], *behind[:2])[2]
                        margins.append(apart_m - self.minimum_m(leader, follower))
        return np.array(margins)

    def centre_line(self, name):
        runway = self.scenario.airspace.runways[name]
        start = runway.longitude_deg, runway.latitude_deg
        end = GEOD.fwd(*start, runway.heading_deg, runway.length_m)[:2]
        return shapely.LineString([self.project(*start), self.project(*end)])

    def on_runway(self, name):
        """The rows of the truth in which an aircraft is on a runway, or under 60 ft above it.

        One that only rolls across it on another runway counts in `crossing_seconds` instead.
        """
        runway = self.scenario.airspace.runways[name]
        low = self.truth.filter(pl.col("altitude") < runway.elevation_m / FT + 60)
        strip = self.centre_line(name).buffer(35)
        rows = low.filter(shapely.contains_xy(strip, low.select("x", "y").to_numpy()))
        is_along = (pl.col("track") - runway.heading_deg).radians().sin().abs() < CROSSING_SINE
        return rows.filter(is_along.any().over("n"))

    def shared_runway_seconds(self):
        """Seconds in which two aircraft are on one runway."""
        runways = self.scenario.airspace.runways
        return sum(self.on_runway(name)["t"].is_duplicated().sum() // 2 for name in runways)

    def crossing_seconds(self):
        """Seconds in which aircraft on two runways both have yet to get through their crossing.

        An arrival counts from the threshold, and a departure from the start of its roll.
        """
        total = 0
        for one, other in combinations(self.scenario.airspace.runways, 2):
            crossing = self.centre_line(one).intersection(self.centre_line(other))
            headings = [self.scenario.airspace.runways[name].heading_deg for name in (one, other)]
            if not crossing.is_empty and abs(np.sin(np.radians(np.ptp(headings)))) > CROSSING_SINE:
                total += len(self._bound_for(one, crossing) & self._bound_for(other, crossing))
        return total

    def _bound_for(self, name, crossing):
        """The seconds in which a flight moves along a runway, and is not yet past a point of it."""
        line = self.centre_line(name)
        start = np.array(line.coords[0])
        up_to_it = shapely.LineString([start, crossing.coords[0]]).buffer(45)
        users = self.flights.filter((pl.col("runway") == name) | (pl.col("takeoff_runway") == name))
        rows = self.truth.join(users.select(pl.col("n").cast(pl.Int32), "kind"), on="n")
        height_ft = pl.col("altitude") - self.scenario.airspace.runways[name].elevation_m / FT
        # An arrival that is higher is going around.
        is_low = height_ft < pl.when(kind="arrival").then(100).otherwise(1000)
        rows = rows.filter(is_low, pl.col("groundspeed") > 1)
        return set(
            rows.filter(shapely.contains_xy(up_to_it, rows.select("x", "y").to_numpy()))["t"]
        )

    def closed_runway_seconds(self):
        """Seconds in which an aircraft uses a runway that is closed."""
        total = 0
        midnight = self.world.clock.epoch_unix_s + self.world.clock.midnight_s
        for closure in self.scenario.runway_use.closures:
            start_s, end_s = closure.span_s()
            since_start_s = (self.on_runway(closure.runway)["t"] - midnight - start_s) % DAY
            total += (since_start_s < end_s - start_s).sum()
        return total

    def lift_off_margins_s(self):
        """How much later than its wake minimum each departure lifts off behind the one before."""
        margins = []
        departures = self.flights.drop_nulls("takeoff_time").sort("takeoff_time")
        for _, flights in departures.group_by("takeoff_runway"):
            for leader, follower in pairwise(flights.rows(named=True)):
                pair = [self.categories[flight["typecode"]] for flight in (leader, follower)]
                after_s = (follower["takeoff_time"] - leader["takeoff_time"]).total_seconds()
                margins.append(after_s - self.world.minima.between_lift_offs_s(*pair))
        return np.array(margins)

    def close_pairs(self, horizontal_m=6000, vertical_ft=850):
        field_ft = max(r.elevation_m for r in self.scenario.airspace.runways.values()) / FT
        above_ft = max(2000, field_ft + 1800)
        high, pairs = self.truth.filter(pl.col("altitude") > above_ft), set()
        for _, rows in high.group_by(pl.col("t") // 86400):
            points = rows.select("x", "y", (pl.col("t") - pl.col("t").min()) * 1e5).to_numpy()
            a, b = KDTree(points).query_pairs(horizontal_m, output_type="ndarray").T
            altitude, n = rows["altitude"].to_numpy(), rows["n"].to_numpy()
            near = abs(altitude[a] - altitude[b]) < vertical_ft
            pairs |= {tuple(sorted(pair)) for pair in zip(n[a[near]], n[b[near]], strict=True)}
        return sorted(pairs)

    def kinematics(self):
        """The worst one-second steps."""

        def change(column):
            return pl.col(column).diff()

        flown = (change("x") ** 2 + change("y") ** 2).sqrt()
        expected = (pl.col("groundspeed") - change("groundspeed") / 2) * KT
        steps = self.truth.select(
            same=change("n") == 0,
            step_s=change("t"),
            jump_m=(flown - expected).abs(),
            height_jump_ft=(change("altitude") - pl.col("vertical_rate") / 60).abs(),
            turn_deg_s=((change("track") + 180) % 360 - 180).abs(),
            acceleration_kt_s=change("groundspeed").abs(),
            vertical_rate_fpm=pl.col("vertical_rate").abs(),
        )
        return steps.filter("same").drop("same").max().row(0, named=True)

    def envelope(self):
        """The lowest airborne speed over stall speed, and the highest over the type's limit."""
        types = aircraft_types(self.scenario)
        extremes = (
            self.truth.filter(~pl.col("onground"))
            .group_by("n")
            .agg(low=pl.col("cas").min(), high=pl.col("cas").max())
        )
        rows = extremes.join(self.flights, on="n").select("typecode", "low", "high").rows()
        return (
            min(low / (types[code].approach_speed_kt * STALL_SHARE) for code, low, _ in rows),
            max(high / types[code].highest_speed_kt for code, _, high in rows),
        )

    def area_seconds(self):
        """Seconds flown inside the areas while active, and while not."""
        states = self.table("operations").select(t=seconds("timestamp"), active="active_areas")
        active = idle = 0
        for name, area in self.scenario.airspace.areas.items():
            corners = [self.project(p.longitude_deg, p.latitude_deg) for p in area.outline]
            rows = self.truth.filter(
                shapely.contains_xy(
                    shapely.Polygon(corners), self.truth.select("x", "y").to_numpy()
                ),
                (pl.col("altitude") * FT).is_between(area.bottom_m, area.top_m),
            )
            during = rows.sort("t").join_asof(states, on="t")["active"].str.split(", ")
            inside = during.list.contains(name).sum()
            active, idle = active + inside, idle + len(rows) - inside
        return active, idle

    def unfinished(self):
        """Flights that do not end on their runway, or near the last fix of their route."""
        airspace, count = self.scenario.airspace, 0
        for flight in self.flights.iter_rows(named=True):
            last = self.track(flight["n"]).row(-1, named=True)
            route = airspace.routes[flight["route"]]
            end = (
                airspace.runways[route.lands]
                if route.lands
                else airspace.fixes[route.fixes[-1].fix]
            )
            away_m = GEOD.inv(
                *self.project(last["x"], last["y"], inverse=True),
                end.longitude_deg,
                end.latitude_deg,
            )[2]
            if route.lands:
                count += not (last["onground"] and away_m < end.length_m and flight["landing"])
            else:
                count += away_m > 30_000  # A last fix inside the turning circle is passed abeam.
        return count

    def profile(self):
        """Medians by distance to go along the path flown."""
        rows = []
        for n, landing in self.arrivals.select("n", "landing").rows():
            track = self.track(n).filter(pl.col("t") <= landing)
            flown = np.cumsum(track["groundspeed"].to_numpy()[::-1]) * KT / NM
            for to_go in PROFILE_NM:
                if flown[-1] > to_go:
                    row = track.row(-1 - int(np.searchsorted(flown, to_go)), named=True)
                    rows.append((to_go, row["groundspeed"], row["altitude"], landing - row["t"]))
        table = pd.DataFrame(rows, columns=["nm", "groundspeed", "altitude", "seconds"])
        return table.groupby("nm").median().loc[list(PROFILE_NM)]

    def approach_times(self):
        """Each arrival's time from entry to landing, and how many others were inside at entry."""
        entry, landing = self.arrivals["entry"].to_numpy(), self.arrivals["landing"].to_numpy()
        inside = np.searchsorted(np.sort(entry), entry, "right") - np.searchsorted(landing, entry)
        time = pl.col("landing") - pl.col("entry")
        return self.arrivals.select(
            time=time, beyond=time - time.median().over("planned_route"), inside=inside - 1
        )

    def figures(self):
        times, margins, arrivals = self.approach_times(), self.spacing_margins_m(), self.arrivals
        slowest, fastest = self.envelope()
        active_s, idle_s = self.area_seconds()
        gaps = arrivals["landing"].diff()
        return {
            "flights": len(self.flights),
            "unfinished": self.unfinished(),
            "followers inside the minimum": int((margins < 0).sum()),
            "least margin behind a leader, m": margins.min(initial=np.inf),
            "seconds with two on a runway": self.shared_runway_seconds(),
            "seconds with two bound for a crossing": self.crossing_seconds(),
            "seconds on a closed runway": self.closed_runway_seconds(),
            "lift-offs inside the wake minimum": int((self.lift_off_margins_s() < 0).sum()),
            "close pairs": len(self.close_pairs()),
            "close pairs in the run's summary": len(self.reported_losses),
            "go-arounds per 1,000": 1000 * arrivals["go_arounds"].mean(),
            "mean delay inside, s": arrivals["delay_s"].mean(),
            "mean wait outside, s": arrivals["outside_wait_s"].mean(),
            "outside waits under 2 min, %": 100 * (arrivals["outside_wait_s"] < 120).mean(),
            "mean wait for take-off, s": self.flights.drop_nulls("takeoff_time")[
                "runway_wait_s"
            ].mean(),
            "arrivals that held, %": 100 * (arrivals["holding_s"] > 0).mean(),
            "landing gap p5, s": gaps.quantile(0.05),
            "landing gap p50, s": gaps.median(),
            "approach time sd, min": times["time"].std() / 60,
            "correlation with arrivals inside": times.select(pl.corr("beyond", "inside")).item(),
            **self.kinematics(),
            "lowest speed over stall": slowest,
            "highest speed over limit": fastest,
            "seconds in an active area": active_s,
            "seconds in an idle area": idle_s,
        }


def approaches(traffic):
    """Each arrival's path inside its entry, each 4 s, in its runway's frame.

    The columns are metres before the threshold, metres to its right, feet above it, metres to go
    along the path, and degrees between its track and the runway.
    """
    for flight in traffic.arrivals.filter(go_arounds=0).iter_rows(named=True):
        runway = traffic.scenario.airspace.runways[flight["runway"]]
        start = (runway.longitude_deg, runway.latitude_deg)
        threshold = complex(*traffic.project(*start))
        end = complex(*traffic.project(*GEOD.fwd(*start, runway.heading_deg, 1000)[:2]))
        track = traffic.track(flight["n"])
        track = track.filter(pl.col("t").is_between(flight["entry"], flight["landing"]))[::4]
        places = track["x"].to_numpy() + 1j * track["y"].to_numpy()
        places = (threshold - places) / (end - threshold) * abs(end - threshold)
        steps = np.diff(places, append=0)
        yield pl.DataFrame(
            {
                "out": places.real,
                "right": places.imag,
                "height": track["altitude"] - runway.elevation_m / FT,
                "to_go": np.cumsum(abs(steps)[::-1])[::-1],
                "angle": abs(np.degrees(np.angle(-steps))),
            }
        )


def spreads(traffic, most=1500):
    """How far arrivals differ from each other, and how they meet the centreline.

    The lateral spread is the median distance from a track, 10 to 35 NM out, to the nearest of four
    others that enter within 10 km of it.
    """
    paths = list(islice(approaches(traffic), most))
    places = [path.select("out", "right").to_numpy() for path in paths]
    lines = [shapely.LineString(each) for each in places]
    entries = np.array([each[0] for each in places])
    generator = np.random.default_rng(0)
    apart_m = []
    for number, path in enumerate(paths):
        (alike,) = np.nonzero(np.hypot(*(entries - entries[number]).T) < 10_000)
        alike = alike[alike != number]
        if len(alike) >= 4:
            others = shapely.union_all([lines[each] for each in generator.choice(alike, 4, False)])
            is_measured = path["to_go"].is_between(10 * NM, 35 * NM).to_numpy()
            points = shapely.points(places[number][is_measured])
            apart_m.append(np.median(shapely.distance(points, others)))
    heights_ft = [np.interp(-20 * NM, -path["to_go"], path["height"]) for path in paths]
    # Where it is last half a mile from the centreline, it has not begun to turn onto it.
    joins = [path.filter(pl.col("right").abs() > NM / 2).tail(1) for path in paths]
    joins = pl.concat(joins)
    return {
        "lateral spread, m": np.median(apart_m),
        "altitude at 20 NM, interquartile range, ft": np.ptp(np.percentile(heights_ft, [25, 75])),
        "intercept angle p50, deg": joins["angle"].median(),
        "intercept angle p90, deg": joins["angle"].quantile(0.9),
        "intercept distance p10, NM": joins["out"].quantile(0.1) / NM,
        "intercept distance p90, NM": joins["out"].quantile(0.9) / NM,
    }
