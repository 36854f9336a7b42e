"""Runway slots: when an arrival is due to land, and how long after its leader it may.

Approach control applies these rules to one flight at a time. A twin is fitted by applying them to
arrays of recorded flights, so the methods take either.
"""

import math
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.scenario import Scenario
from atmsim.units import DAY

Values = TypeVar("Values", float, Array)

_LONGEST_WAIT_ALONE_S = 180.0  # Speed and vectors take this much, so nobody holds in an empty sky.


@dataclass(frozen=True)
class SlotRules:
    """The keys of a scenario that decide landing times. `Control` in the schema describes them."""

    spacing_s: float
    spacing_sd_s: float
    spacing_skew: float
    by_hour_s: Array
    by_configuration_s: Array
    """In the order of `airspace.configurations`."""
    s_per_mps: float
    usual_mps: float
    s_per_arrival: float
    usual_ahead: float
    disturbance_s: float
    disturbed_share: float
    curfews: list[tuple[int, int]]
    """The start and the end of each, in seconds since local midnight."""
    midnight_s: float
    """Any local midnight, on the clock of the times that the methods are given."""

    @classmethod
    def of(cls, scenario: Scenario, midnight_s: float) -> Self:
        """The rules of a scenario."""
        control = scenario.control
        offsets_s = [each.spacing_offset_s for each in scenario.airspace.configurations.values()]
        return cls(
            spacing_s=control.spacing_s,
            spacing_sd_s=control.spacing_sd_s,
            spacing_skew=control.spacing_skew,
            by_hour_s=np.array(control.spacing_by_hour_s),
            by_configuration_s=np.array(offsets_s or [0.0]),
            s_per_mps=0.0 if scenario.separation.time_based else control.wind_spacing.s_per_mps,
            usual_mps=control.wind_spacing.usual_mps,
            s_per_arrival=control.pressure.s_per_arrival,
            usual_ahead=control.pressure.usual_ahead,
            disturbance_s=control.disturbance_s,
            disturbed_share=control.disturbed_share,
            curfews=[curfew.span_s() for curfew in control.curfews],
            midnight_s=midnight_s,
        )

    def due_s(
        self,
        undelayed_s: Values,
        exponential: Values,
        is_alone: bool | Array,
        waited_s: float = 0.0,
    ) -> Values:
        """When an arrival could land if no other simulated flight wanted the runway.

        `exponential` is its standard exponential draw, and `is_alone` says that the queue is empty.
        What it has already waited outside counts toward its disturbance, or a flight with nowhere
        to hold would never start.
        """
        share = self.disturbed_share
        wait_s: Any = self.disturbance_s / share * (exponential + math.log(share))
        wait_s = np.minimum(wait_s, np.where(is_alone, _LONGEST_WAIT_ALONE_S, np.inf))
        due_s: Any = undelayed_s + np.maximum(wait_s - waited_s, 0.0)
        for start_s, end_s in sorted(self.curfews):
            left_s = (self.midnight_s + end_s - due_s) % DAY
            is_in_curfew = left_s <= (end_s - start_s) % DAY
            due_s = due_s + np.where(is_in_curfew, left_s, 0.0)
        return cast(Values, due_s)

    def working_spacing_s(
        self, normal: Values, wind_mps: Values, hour: int | Array, configuration: int | Array
    ) -> Values:
        """The interval that a controller wants in front of an arrival, with the usual queue.

        `normal` is the arrival's standard normal draw, and `hour` the local hour of its start.
        """
        variation: Any = normal
        if self.spacing_skew:  # A log-normal variation, with the same mean and spread.
            log_sd = self.spacing_skew
            variation = np.expm1(log_sd * normal - log_sd**2 / 2) / math.sqrt(math.expm1(log_sd**2))
        spacing_s = (
            self.spacing_s
            + self.spacing_sd_s * variation
            + self.s_per_mps * (wind_mps - self.usual_mps)
            + self.by_hour_s[hour]
            + self.by_configuration_s[configuration]
        )
        return cast(Values, spacing_s)


@kernel
def under_pressure_s(
    spacing_s: float, ahead: float, s_per_arrival: float, usual_ahead: float
) -> float:
    """What a working spacing shrinks to when this many arrivals are ahead in the queue."""
    return spacing_s - s_per_arrival * (ahead - usual_ahead)
