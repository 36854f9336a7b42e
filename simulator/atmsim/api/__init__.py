"""All that a plug-in sees of atmsim: questions, answers, situations and clearances."""

from atmsim.api import clearances
from atmsim.api.airspeeds import calibrated_airspeed_mps, true_airspeed_mps
from atmsim.api.clearances import Clearance
from atmsim.api.context import Context
from atmsim.api.controller import (
    FLIGHT_STATE,
    Controller,
    LatestAnswers,
    Sector,
    Situation,
    StormCell,
)
from atmsim.api.metric import Metric
from atmsim.api.phases import PHASES, SCORED_PHASES
from atmsim.api.predictor import Answers, FineTunable, Learner, Predictor, Storable, Trainable
from atmsim.api.questions import Questions
from atmsim.api.sequence import Arrival, LandingQueue, SequenceController
from atmsim.compiled import kernel
from atmsim.errors import TrainingError
from atmsim.progress import report_progress

__all__ = [
    "FLIGHT_STATE",
    "PHASES",
    "SCORED_PHASES",
    "Answers",
    "Arrival",
    "Clearance",
    "Context",
    "Controller",
    "FineTunable",
    "LandingQueue",
    "LatestAnswers",
    "Learner",
    "Metric",
    "Predictor",
    "Questions",
    "Sector",
    "SequenceController",
    "Situation",
    "Storable",
    "StormCell",
    "Trainable",
    "TrainingError",
    "calibrated_airspeed_mps",
    "clearances",
    "kernel",
    "report_progress",
    "true_airspeed_mps",
]
