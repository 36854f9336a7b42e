"""The loop of clearing, flying and watching, compiled so that one call runs to a decision."""

from atmsim.compiled import Array, kernel
from atmsim.control.kernels.monitoring import issue_clearances, watch
from atmsim.control.kernels.records import STEP_S, Draft, PlanArrays
from atmsim.world.kernels.flight import fly
from atmsim.world.kernels.records import Environment, StateArrays


@kernel
def fly_under_control(
    environment: Environment,
    state: StateArrays,
    arrays: PlanArrays,
    draft: Draft,
    alerts: Array,
    end_s: int,
) -> int:
    """Fly until `end_s`, or until flights need a decision. Return how many `alerts` there are.

    `fly` is the kernel of `World.step`, and the clearances reach it by the same queue.
    """
    counts = state.counts[0]
    while counts.time_s < end_s:
        if counts.time_s % STEP_S == 0:
            issue_clearances(environment, state, arrays)
        fly(environment, state, min((counts.time_s // STEP_S + 1) * STEP_S, end_s))
        if counts.time_s % STEP_S == 0:
            alert_count = watch(state, arrays, draft, alerts)
            if alert_count:
                return alert_count
    return 0
