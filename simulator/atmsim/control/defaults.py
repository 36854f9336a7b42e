"""The controllers that every run has unless it is given others."""

from atmsim.control.approach import Approach
from atmsim.control.departure_gaps import DepartureGaps
from atmsim.control.detours import Detours
from atmsim.control.enroute import EnRoute
from atmsim.control.entry_queues import EntryQueues
from atmsim.control.intervals import LandingIntervals
from atmsim.control.operations import Operations
from atmsim.control.plans import Plans
from atmsim.control.protocols import Controllers
from atmsim.control.sequencer import LandingQueues
from atmsim.control.tower import Tower
from atmsim.world.world import World


def default_controllers(
    world: World, plans: Plans, operations: Operations, queues: EntryQueues
) -> Controllers:
    """A first-come, first-served sequence, a tower, and approach and en-route control."""
    detours = Detours(world, plans, operations.restrictions)
    intervals = LandingIntervals(world, plans, operations.closures)
    sequencer = LandingQueues(world, plans, intervals)
    tower = Tower(world, plans, sequencer, intervals, operations.closures)
    gaps = DepartureGaps(world, plans, operations, sequencer, queues)
    approach = Approach(world, plans, operations, detours, sequencer, tower, gaps)
    return Controllers(sequencer, tower, approach, EnRoute(world, plans, detours))
