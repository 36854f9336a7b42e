"""The rules that a controller must keep, as checks on short runs."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import polars as pl

from atmsim.evaluation.contract import BreachError, Finding, run_checks
from atmsim.evaluation.controllers import ControllerChoice
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.experiments.sources import open_source
from atmsim.experiments.warm_up import WarmUp
from atmsim.runs.controlling import choose_control

_BUSY_SECTOR = {"duration_h": 0.1, "free_flight.present": 20, "training.duration_h": 3}
_HARDER_TRAFFIC: dict[str, dict[str, Any]] = {
    "a flight that is alone": {"free_flight.present": 1, "free_flight.per_hour": 0},
    "gaps and outliers": {
        "sensors.dropout_share": 0.3,
        "sensors.position_outlier_share": 0.01,
        "sensors.altitude_outlier_share": 0.01,
    },
    "wind, levels and flights that turn at will": {
        "free_flight.crossings": None,
        "free_flight.manoeuvres": {},
        "free_flight.levels_ft": [31_000, 35_000],
        "weather.winds_aloft": [{"height_m": 10_000, "from_deg": 270, "speed_mps": 30}],
        "fleet.reaction_s": 8,
    },
}


def check_controller(controller: ControllerChoice, params: Mapping[str, Any]) -> list[Finding]:
    """Each check flies a fresh controller in the scenario `sector-noisy`, or in a variant of it."""
    runs = open_source("sector-noisy", _BUSY_SECTOR)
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
        reasons = [f"{count:,} {reason}" for reason, count in rejected.items() if count]
        if reasons:
            raise BreachError(f"clearances were rejected: {', '.join(reasons)}")

    def determinism() -> None:
        if not fly({})[1].equals(fly({})[1]):
            raise BreachError(
                "it gave other clearances the second time. Seed any random numbers in its "
                "constructor, and keep its state in the instance and not in the class"
            )

    checks: dict[str, Callable[[], object]] = {
        "a busy sector": partial(fly, {}),
        "clearances that can be given": none_is_rejected,
        "determinism": determinism,
    }
    checks |= {name: partial(fly, changes) for name, changes in _HARDER_TRAFFIC.items()}
    return run_checks(checks)
