"""All that a plug-in sees of atmsim: questions, answers and the contract."""

from atmsim.api.phases import PHASES, SCORED_PHASES
from atmsim.api.predictor import Answers, Learner, Predictor, Storable, Trainable, TrainingError
from atmsim.api.questions import Context, Questions
from atmsim.compiled import kernel
from atmsim.progress import report_progress

__all__ = [
    "PHASES",
    "SCORED_PHASES",
    "Answers",
    "Context",
    "Learner",
    "Predictor",
    "Questions",
    "Storable",
    "Trainable",
    "TrainingError",
    "kernel",
    "report_progress",
]
