"""The controllers that every run has unless it is given others."""

from atmsim.control.approach import Approach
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
    intervals = LandingIntervals(world)
    sequencer = LandingQueues(world, plans, intervals)
    tower = Tower(world, plans, sequencer, queues, intervals)
    approach = Approach(world, plans, operations, detours, sequencer, tower)
    return Controllers(sequencer, tower, approach, EnRoute(world, plans, detours))
