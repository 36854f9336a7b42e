"""All that a plug-in sees of atmsim: questions, answers and the contract."""

from atmsim.api.context import Context
from atmsim.api.metric import Metric
from atmsim.api.phases import PHASES, SCORED_PHASES
from atmsim.api.predictor import Answers, FineTunable, Learner, Predictor, Storable, Trainable
from atmsim.api.questions import Questions
from atmsim.compiled import kernel
from atmsim.errors import TrainingError
from atmsim.progress import report_progress

__all__ = [
    "PHASES",
    "SCORED_PHASES",
    "Answers",
    "Context",
    "FineTunable",
    "Learner",
    "Metric",
    "Predictor",
    "Questions",
    "Storable",
    "Trainable",
    "TrainingError",
    "kernel",
    "report_progress",
]
