"""For each task: when a question is asked, what it holds, its label and its metrics."""

from atmsim.tasks.approach import Approach
from atmsim.tasks.base import Task
from atmsim.tasks.conflict import Conflict
from atmsim.tasks.phase import Phase
from atmsim.tasks.trajectory import Trajectory

TASKS: dict[str, type[Task]] = {task.name: task for task in (Approach, Trajectory, Phase, Conflict)}
