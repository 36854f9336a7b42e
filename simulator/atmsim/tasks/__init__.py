"""The tasks. Each owns its questions, labels, answers, metrics and figures."""

from atmsim.tasks.approach.task import Approach
from atmsim.tasks.base import Task
from atmsim.tasks.conflict.task import Conflict
from atmsim.tasks.phase.task import Phase
from atmsim.tasks.trajectory.task import Trajectory

TASKS: dict[str, type[Task]] = {task.name: task for task in (Approach, Trajectory, Phase, Conflict)}
