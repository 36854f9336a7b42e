"""The tasks that predictors answer. Each owns its questions, labels, answers and metrics."""

from atmsim.tasks.approach.task import Approach
from atmsim.tasks.base import Task
from atmsim.tasks.conflict.task import Conflict
from atmsim.tasks.phase.task import Phase
from atmsim.tasks.trajectory.task import Trajectory

TASKS: dict[str, type[Task]] = {task.name: task for task in (Approach, Trajectory, Phase, Conflict)}
