"""Fit the causes of an airport's flight times."""

from collections.abc import Callable

import numpy as np
import polars as pl

from atmsim.calibration import queue_model as queue
from atmsim.calibration.blueprint import FIRST_STRETCH, PACES, Blueprint
from atmsim.calibration.comparison import landings
from atmsim.calibration.curfews import fitted_curfews
from atmsim.calibration.entries import during, flying, supplied
from atmsim.calibration.log import number_inside
from atmsim.calibration.runway_use import fitted_day_shares
from atmsim.calibration.survey import Survey
from atmsim.calibration.timetable import PUNCTUALITIES_MIN
from atmsim.compiled import Array
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.document import Document
from atmsim.units import DAY, HOUR
from atmsim.world.simulation import Simulation
from atmsim.world.undelayed import undelayed_times_s

_STRETCHES = np.linspace(0, 1, 6)
_FLIGHTS_A_WAY, _FLIGHTS_TO_FIT, _FLIGHTS_TO_FLY, _ENGINE_PASSES = 40, 15_000, 4500, 5
_MOST_UNREACHABLE_S = 3.0
_S_A_GAP = 300.0  # A median gap that is 5 % off is as bad as a mean wait that is 15 s off.


class Twin:
    def __init__(self, survey: Survey) -> None:
        self._survey, self.blueprint = survey, Blueprint(survey)

    def fit(self, report: Callable[[float], object]) -> None:
        blueprint = self.blueprint
        rows = np.arange(len(self._survey.log))[-_FLIGHTS_TO_FIT:]
        real_s = self._survey.log["flight_s"].to_numpy()[rows]
        ways = self._survey.log["way"].to_numpy()[rows]
        curves_s = self._time_by_stretch()
        blueprint.stretches[:] = FIRST_STRETCH
        flights = self._flights(rows)
        on_route_s = flights.undelayed_s.copy()
        for way in np.unique(ways):
            flights.undelayed_s[ways == way] += np.quantile((real_s - on_route_s)[ways == way], 0.1)
        blueprint.curfews = flights.curfews = fitted_curfews(
            blueprint.local_s[rows] + flights.undelayed_s, blueprint.local_s[rows] + real_s
        )
        report(0.15)
        blueprint.usual_wind_mps = float(flights.wind_mps.mean())
        flights.wind_mps -= blueprint.usual_wind_mps
        blueprint.values[queue.SPACING] = np.clip(
            queue.traits(flights.entry_s, real_s, flights.queue)[1], 60, 150
        )
        blueprint.values[queue.PRESSURE] = 2
        blueprint.usual_ahead = float(number_inside(flights.entry_s, real_s).mean())
        flights.usual_ahead = blueprint.usual_ahead
        scalars = list(range(queue.FIRST_HOUR))
        everything = [
            *scalars,
            *(queue.FIRST_HOUR + np.unique(flights.hour)),
            *range(queue.FIRST_CONFIGURATION, len(blueprint.values)),
        ]
        blueprint.values = queue.fitted(flights, real_s, ways, blueprint.values, scalars)
        self._centre(flights)
        blueprint.values = queue.fitted(flights, real_s, ways, blueprint.values, everything)
        self._centre(flights)
        wanted_s = self._wanted_s(curves_s, ways, flights.undelayed_s - on_route_s)
        curves_s = self._fit_pace(curves_s, wanted_s, ways)
        self._stretch_to(curves_s, wanted_s)
        self._fit_punctuality(flights)
        aim_s = flights.flown(blueprint.values)[0]
        misfit = queue.marks(flights, real_s) - queue.marks(flights, aim_s)
        for turn in range(_ENGINE_PASSES):
            report(0.25 + 0.75 * turn / _ENGINE_PASSES)
            self._correct(curves_s, flights, rows, aim_s, misfit, turn)
        blueprint.runway_use["day_shares"] = fitted_day_shares(
            blueprint.scenario(), self._survey.log["configuration"], blueprint.local_s
        )

    def _undelayed_s(self, rows: Array) -> Array:
        survey, log = self._survey, self._survey.log[rows]
        flights = supplied(log, log["stream"].to_list(), survey.wind, survey.types)
        scenario = during(self.blueprint.scenario(), log, survey.wind)
        scenario = scenario.with_values(demand={"flows": {}, "flights": flights})
        return undelayed_times_s(scenario, [self._survey.ways[each].name for each in log["way"]])

    def _time_by_stretch(self) -> Array:
        """For each way, its flights' usual undelayed time at each of the stretches."""
        ways = self._survey.log["way"].to_numpy()
        own_rows = [np.flatnonzero(ways == way) for way in range(len(self._survey.ways))]
        rows = np.sort(
            np.concatenate([each[:: 1 + len(each) // _FLIGHTS_A_WAY] for each in own_rows])
        )
        curves_s = np.zeros((len(self._survey.ways), len(_STRETCHES)))
        for at, stretch in enumerate(_STRETCHES):
            self.blueprint.stretches[:] = stretch
            times_s = pl.DataFrame({"way": ways[rows], "time_s": self._undelayed_s(rows)}).fill_nan(
                None
            )
            for way, time_s in (
                times_s.group_by("way").agg(pl.col("time_s").median()).drop_nulls().rows()
            ):
                curves_s[way, at] = time_s
        return np.asarray(np.maximum.accumulate(curves_s, axis=1) + _STRETCHES)

    def _flights(self, rows: Array) -> queue.Flights:
        survey, log = self._survey, self._survey.log[rows]
        entry_s, undelayed_s = log["entry_s"].to_numpy(writable=True), self._undelayed_s(rows)
        if np.isnan(undelayed_s).mean() > 0.5:
            raise InputError(
                "most entries are too high or too near to reach the runway; check their units"
            )
        names = list(survey.configurations)
        queues = [
            1 + list(survey.runways).index(self._survey.ways[way].runway)
            if len(survey.configurations[name]) > 1
            else 0
            for name, way in log.select("configuration", "way").rows()
        ]
        return queue.Flights(
            entry_s,
            np.nan_to_num(undelayed_s, nan=np.nanmedian(undelayed_s)),
            np.array(queues),
            (self.blueprint.local_s[rows] % DAY // HOUR).astype(int),
            np.array([names.index(name) for name in log["configuration"]]),
            abs(survey.wind.at(entry_s)) - self.blueprint.usual_wind_mps,
            -survey.utc_offset_h * HOUR,
        )

    def _centre(self, flights: queue.Flights) -> None:
        """Make `spacing_s` the mean spacing of flights that had to wait, and the rest offsets."""
        blueprint = self.blueprint
        values, (times_s, ahead) = blueprint.values, flights.flown(blueprint.values, 1)
        waits = times_s[0] > flights.undelayed_s + values[queue.DISTURBANCE]
        waits |= not waits.any()  # At a quiet airport none may.
        more_ahead = ahead[0, waits].mean() - flights.usual_ahead
        more_wind_mps = flights.wind_mps[waits].mean()
        values[queue.SPACING] += (
            values[queue.WIND] * more_wind_mps - values[queue.PRESSURE] * more_ahead
        )
        flights.wind_mps -= more_wind_mps
        blueprint.usual_wind_mps += float(more_wind_mps)
        blueprint.usual_ahead = flights.usual_ahead = float(flights.usual_ahead + more_ahead)
        for first, which in (
            (queue.FIRST_HOUR, flights.hour),
            (queue.FIRST_CONFIGURATION, flights.configuration),
        ):
            mean_s = values[first + which[waits]].mean()
            values[first + np.unique(which)] -= mean_s
            values[queue.SPACING] += mean_s

    def _wanted_s(self, curves_s: Array, ways: Array, more_s: Array) -> Array:
        """Each way's present time, with the mean of what its flights should take more."""
        now_s = [
            np.interp(stretch, _STRETCHES, curve_s)
            for stretch, curve_s in zip(self.blueprint.stretches, curves_s, strict=True)
        ]
        counts = np.bincount(ways, minlength=len(now_s))
        return np.asarray(now_s + np.bincount(ways, more_s, len(now_s)) / np.maximum(counts, 1))

    def _fit_pace(self, curves_s: Array, wanted_s: Array, ways: Array) -> Array:
        """Where no length of route takes the time wanted, the traffic flies faster or slower."""

        def unreachable_s(curves_s: Array) -> Array:
            return np.asarray(wanted_s - np.clip(wanted_s, curves_s[:, 0], curves_s[:, -1]))[ways]

        step = -1 if unreachable_s(curves_s).mean() > 0 else 1
        while -step * unreachable_s(curves_s).mean() > _MOST_UNREACHABLE_S:
            if self.blueprint.pace + step not in range(len(PACES)):
                break
            self.blueprint.pace += step
            curves_s = self._time_by_stretch()
        return curves_s

    def _stretch_to(self, curves_s: Array, wanted_s: Array) -> None:
        self.blueprint.stretches[:] = [
            np.interp(time_s, curve_s, _STRETCHES)
            for time_s, curve_s in zip(wanted_s, curves_s, strict=True)
        ]

    def _fit_punctuality(self, flights: queue.Flights) -> None:
        """The one at which the timetable gives the queues and the gaps that the real entries do."""
        offset_s = self._survey.utc_offset_h * HOUR

        def wait_and_gap(some: queue.Flights, repeats: int) -> Array:
            times_s = some.flown(self.blueprint.values, repeats)[0]
            gap_s = queue.traits(some.entry_s, times_s[0], some.queue)[2]
            return np.array([(times_s - some.undelayed_s).mean(), _S_A_GAP * np.log(gap_s)])

        def drawn(sd_min: float, seed: int) -> queue.Flights:
            entry_s = self.blueprint.timetable.drawn_s(sd_min, seed) - offset_s
            entry_s = entry_s[entry_s > flights.entry_s[0] - HOUR]
            like = np.minimum(np.searchsorted(flights.entry_s, entry_s), len(flights.entry_s) - 1)
            return flights.take(like, entry_s)

        def miss_s(sd_min: float) -> float:
            found = np.mean([wait_and_gap(drawn(sd_min, seed), 1) for seed in range(4)], axis=0)
            return float(abs(found - real).sum())

        real = wait_and_gap(flights, 2)
        self.blueprint.punctuality_sd_min = min(PUNCTUALITIES_MIN, key=miss_s)

    def _correct(
        self,
        curves_s: Array,
        flights: queue.Flights,
        rows: Array,
        aim_s: Array,
        misfit: Array,
        turn: int,
    ) -> None:
        """Fly some real days in the engine, and bring it into line with the fitted queue.

        The queue's times for those days are steadier than the real ones. Its `misfit` over all days
        is made good too.
        """
        blueprint = self.blueprint
        days = np.unique(blueprint.local_s[rows] // DAY, return_inverse=True)[1]
        every = min(max(round(len(rows) / _FLIGHTS_TO_FLY), 1), days.max() + 1)
        (some,) = np.nonzero((days + turn) % every == 0)
        log, aim_s = self._survey.log[rows[some]], aim_s[:, some]
        flown = flown_flights(flying(blueprint.scenario(), log, self._survey.wind))
        flown_s, ways = landings(flown)["flight_s"].to_numpy(), log["way"].to_numpy()
        may_shorten = blueprint.stretches[ways].mean() > 0.05
        flights = flights.take(some)
        wanted = queue.marks(flights, aim_s) + misfit - queue.marks(flights, flown_s)
        values, longer_s = queue.corrections(flights, blueprint.values, wanted, may_shorten)
        share = min(2 / (turn + 1), 1)  # Later steps are shorter, to average out the noise.
        blueprint.values += share * (values - blueprint.values)
        missed_s = aim_s.mean(axis=0) - flown_s
        more_s = share * (longer_s + 0.7 * np.clip(missed_s - missed_s.mean(), -300, 300))
        self._stretch_to(curves_s, self._wanted_s(curves_s, ways, more_s))


def flown_flights(scenario: Scenario) -> pl.DataFrame:
    simulation = Simulation(LoadedScenario("twin", scenario, Document("the twin")), 0)
    for _ in simulation.slices((), with_flights=False, is_live=False):
        pass
    return simulation.whole("flights")
