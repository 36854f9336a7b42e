"""Many small worlds of one airspace, which one compiled call flies with the world's own kernel."""

import math

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.records import as_bytes
from atmsim.surveillance.sensors import Surveillance
from atmsim.world.kernels import records
from atmsim.world.kernels.flight import fly
from atmsim.world.kernels.records import Environment, StateArrays
from atmsim.world.states import AircraftStates
from atmsim.world.weather import Weather
from atmsim.world.world import World

CLEARANCES_A_STEP = 4  # The most that one world can be given.

_SLOWEST_REACTION_S = 30


class WorldStack:
    """Worlds with the same airspace, sensors and number of flights, each with its own clock.

    Each array of a world's state is one row of an array here. Outside, flights are numbered
    through: the first of the second world has the number `size`.
    """

    def __init__(self, model: World, count: int, step_s: int, most_steps: int) -> None:
        """`model` gives the airspace and the sensors. Each world is empty until it is loaded."""
        self.size = size = len(model.flights)
        self.step_s = step_s
        first_clearances = CLEARANCES_A_STEP * size
        waiting = CLEARANCES_A_STEP * (math.ceil(_SLOWEST_REACTION_S / step_s) + 1)
        given = CLEARANCES_A_STEP * most_steps
        self.arrays = StateArrays(
            counts=np.zeros((count, 1), records.COUNTS),
            flights=np.zeros((count, size), records.FLIGHT),
            aircraft=np.zeros((count, size), records.AIRCRAFT),
            active=np.zeros((count, size), np.int64),
            free_starts=np.zeros((count, len(model.demand.free_starts)), records.FREE_START),
            pending=np.zeros((count, first_clearances + waiting), records.CLEARANCE),
            issued=np.zeros((count, first_clearances + given), records.CLEARANCE),
            truth=np.zeros(count * size * step_s, records.TRUTH),
            intents=np.zeros((count, size), records.INTENT),  # No flight turns at will.
        )
        shared = model.environment
        self._environment = shared._replace(
            wind=np.stack([shared.wind] * count),
            wind_field=np.stack([shared.wind_field] * count),
            rain_delay_s=np.stack([shared.rain_delay_s] * count),
        )
        self._keys = np.zeros(count * size, np.uint64)
        self._surveillance = Surveillance(
            model.scenario.sensors, self._keys, model.airspace.runways, model.pressure_altitude
        )

    def times_s(self) -> Array:
        """The present time of each world."""
        times_s: Array = self.arrays.counts["time_s"].flatten()
        return times_s

    def load(self, world: int, states: AircraftStates, weather: Weather | None) -> None:
        """Replace one world with a copy of these states. Without `weather`, it keeps its own."""
        for name in ("counts", "flights", "aircraft", "active", "free_starts"):
            as_bytes(getattr(self.arrays, name))[world] = as_bytes(getattr(states.arrays, name))
        if pending := states.counts["pending"]:
            self.arrays.pending[world, :pending] = states.arrays.pending[:pending]
        if weather:
            self._environment.wind[world] = weather.wind
            self._environment.wind_field[world] = weather.wind_field
            self._environment.rain_delay_s[world] = weather.rain_delay_s
        numbers = self.numbers_of(world)
        self._keys[numbers] = states.arrays.flights["key"]
        self._surveillance.forget(numbers)

    def numbers_of(self, world: int) -> slice:
        """The numbers that one world's flights have outside."""
        return slice(world * self.size, (world + 1) * self.size)

    def step(self, clearances: Array, is_flown: Array) -> tuple[Array, Array]:
        """Give the CLEARANCE rows, and fly each world that `is_flown` for one step.

        Return the TRUTH and the REPORT rows, world by world. The next step reuses the truth.
        """
        count = _fly_each(self._environment, self.arrays, clearances, is_flown, self.step_s)
        truth = self.arrays.truth[:count]
        return truth, self._surveillance.reports(truth)

    def issued(self, world: int) -> Array:
        """The CLEARANCE rows that one world has been given, with its own flight numbers."""
        rows: Array = self.arrays.issued[world, : self.arrays.counts["issued"][world, 0]].copy()
        return rows


@kernel
def _fly_each(
    shared: Environment, stack: StateArrays, clearances: Array, is_flown: Array, step_s: int
) -> int:
    """Return how many rows of truth there are."""
    size = stack.flights.shape[1]
    for clearance in clearances:
        world, flight = divmod(clearance.flight, size)
        counts = stack.counts[world, 0]
        stack.pending[world, counts.pending] = clearance
        stack.pending[world, counts.pending].flight = flight
        counts.pending += 1
    truth_count = 0
    for world in range(len(is_flown)):
        if not is_flown[world]:
            continue
        environment = Environment(
            shared.rules,
            shared.runways,
            shared.waypoints,
            shared.routes,
            shared.wind[world],
            shared.wind_field[world],
            shared.rain_delay_s[world],
        )
        state = StateArrays(
            stack.counts[world],
            stack.flights[world],
            stack.aircraft[world],
            stack.active[world],
            stack.free_starts[world],
            stack.pending[world],
            stack.issued[world],
            stack.truth,
            stack.intents[world],
        )
        counts = state.counts[0]
        counts.truth = truth_count
        fly(environment, state, counts.time_s + step_s)
        for row in range(truth_count, counts.truth):
            stack.truth[row].flight += world * size
        truth_count = counts.truth
    return truth_count
