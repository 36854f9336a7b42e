"""The rules that a controller must keep, as checks on short runs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from atmsim.control.kernels.situation import REJECTIONS
from atmsim.control.sequence_hosting import MOVES_A_FIXED_FLIGHT, NOT_THE_QUEUE
from atmsim.evaluation.choices import params_of
from atmsim.evaluation.contract import BreachError, Finding, run_checks
from atmsim.evaluation.controllers import ControllerChoice, load_controller
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.experiments.sources import open_source
from atmsim.experiments.warm_up import WarmUp
from atmsim.runs.controlling import choose_control


class _Trial(NamedTuple):
    """The traffic on which one kind of controller is checked."""

    scenario: str
    title: str
    busy: Mapping[str, Any]
    """The values that make the scenario short and busy."""
    harder: Mapping[str, Mapping[str, Any]]
    """More changes, under the title of each check."""
    output: str
    """What such a controller returns."""
    faults: tuple[str, ...]
    """The reasons for a rejection that are its own fault."""


_GAPS_AND_OUTLIERS = {
    "sensors.dropout_share": 0.3,
    "sensors.position_outlier_share": 0.01,
    "sensors.altitude_outlier_share": 0.01,
}
_OF_CLEARANCES = _Trial(
    scenario="sector-noisy",
    title="a busy sector",
    busy={"duration_h": 0.1, "free_flight.present": 20, "training.duration_h": 3},
    harder={
        "a flight that is alone": {"free_flight.present": 1, "free_flight.per_hour": 0},
        "gaps and outliers": _GAPS_AND_OUTLIERS,
        "wind, levels and flights that turn at will": {
            "free_flight.crossings": None,
            "free_flight.manoeuvres": {},
            "free_flight.levels_ft": [31_000, 35_000],
            "weather.winds_aloft": [{"height_m": 10_000, "from_deg": 270, "speed_mps": 30}],
            "fleet.reaction_s": 8,
        },
    },
    output="clearances",
    faults=tuple(REJECTIONS),
)
_OF_THE_SEQUENCE = _Trial(
    scenario="eastflow",
    title="a busy runway",
    busy={
        "duration_h": 0.75,
        "free_flight": None,
        "demand.flows.departures": None,
        "demand.flows.arrivals.per_hour": 30,
        "fleet.type_shares.A333": 80,
        "fleet.type_shares.C550": 40,
        "control.spacing_s": 60,
        "training.duration_h": 6,
    },
    harder={
        "a flight that is alone": {"demand.flows.arrivals.per_hour": 4},
        "gaps and outliers": _GAPS_AND_OUTLIERS,
        "go-arounds": {"control.go_arounds_per_1000": 200},
    },
    output="orders",
    faults=(NOT_THE_QUEUE, MOVES_A_FIXED_FLIGHT),
)


def check_controller(controller: ControllerChoice, params: Mapping[str, Any]) -> list[Finding]:
    """Each check flies a fresh controller in a short, busy scenario, or in a variant of it."""
    is_sequence = load_controller(controller, params_of(controller, params)).is_sequence
    trial = _OF_THE_SEQUENCE if is_sequence else _OF_CLEARANCES
    runs = open_source(trial.scenario, trial.busy)
    control = choose_control(runs, [controller], params)
    control.check_owns_all_params()
    runs = control.over(runs, WarmUp(runs.loaded))

    def fly(changes: Mapping[str, Any]) -> tuple[dict[str, int], pl.DataFrame]:
        """The rejections and the clearances. Raises BreachError if the controller fails."""
        assert runs.controllers
        feed = ControlledRun(runs.loaded.changed(changes), 0, runs.controllers)
        slices = feed.slices(["clearances"], with_flights=False, is_live=False)
        given = pl.concat(each.tables["clearances"] for each in slices)
        (record,) = feed.records()
        for label, error in record["errors"].items():
            raise BreachError(error if label == record["controller"] else f"{label}: {error}")
        return record["rejected"], given

    def none_is_rejected() -> None:
        rejected, _ = fly({})
        reasons = [f"{rejected[reason]:,} {reason}" for reason in trial.faults if rejected[reason]]
        if reasons:
            raise BreachError(f"{trial.output} were rejected: {', '.join(reasons)}")

    def determinism() -> None:
        first_rejected, first_given = fly({})
        rejected, given = fly({})
        if rejected != first_rejected or not given.equals(first_given):
            raise BreachError(
                f"it gave other {trial.output} the second time. Seed any random numbers in its "
                "constructor, and keep its state in the instance and not in the class"
            )

    checks: dict[str, Callable[[], object]] = {
        trial.title: partial(fly, {}),
        f"{trial.output} that can be given": none_is_rejected,
        "determinism": determinism,
    }
    checks |= {name: partial(fly, changes) for name, changes in trial.harder.items()}
    return run_checks(checks)
