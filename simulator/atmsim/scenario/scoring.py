"""Schema of the `tasks` and `predictors` sections: what is asked, and of whom."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from atmsim.geometry import Zone
from atmsim.scenario.fields import Name, OneOrMore, Section
from atmsim.units import FT, NM

Period = Annotated[int, Field(ge=1, le=3600)]
Horizon = Annotated[int, Field(ge=1, le=1800)]
Horizons = Annotated[OneOrMore[Horizon], AfterValidator(lambda given: sorted(set(given)))]


class ApproachSettings(Section):
    """When an arrival's time to landing is asked for."""

    period_s: Period = 60
    """The time between two questions about one flight, counted from its entry."""
    at_entry_only: bool = False
    """Whether each flight is asked about only once, at its entry."""


class PhaseSettings(Section):
    """When a flight's phase is asked for."""

    period_s: Period = 20
    """The time between two questions about one flight."""


class TrajectorySettings(Section):
    """When a flight's future positions are asked for, and for how far ahead."""

    period_s: Period = 20
    """The time between two questions about one flight."""
    horizons_s: Horizons = [30, 60, 120, 180, 300]
    """The times after the question for which a position is predicted."""
    by_attribute: bool = False
    """Also score RMSE, MAE and MAPE of longitude, latitude and altitude, as the papers do."""


class ConflictSettings(Section):
    """Which pairs of flights are asked about, and what counts as a conflict."""

    period_s: Period = 20
    """The time between two questions about one pair."""
    lookahead_s: Horizon = 300
    """How far ahead a question looks for an entry into the protection zone."""
    zone_radius_nm: float = Field(5, gt=0, le=30)
    """The horizontal radius of the protection zone around each aircraft."""
    zone_half_height_ft: float = Field(2000, gt=0, le=10_000)
    """How far the zone reaches above and below the aircraft."""
    zone_shape: Literal["ellipsoid", "cylinder"] = "ellipsoid"
    """The shape of the zone."""
    nearby_nm: float = Field(20, ge=0, le=200)
    """A pair is asked about while it is within this distance and within `nearby_ft`."""
    nearby_ft: float = Field(10_000, gt=0, le=50_000)
    """The vertical distance that goes with `nearby_nm`."""
    converging_within_zones: float = Field(0, ge=0, le=10)
    """A pair is also asked about if straight flight leads into a zone this many times as big."""
    print_matrix: bool = False
    """Print each pair's first probability, for a scenario with few aircraft."""
    above_ft: float = Field(2000, ge=-1500, le=50_000)
    """Pairs are asked about while both are above this altitude."""

    def zone(self) -> Zone:
        """The protected zone, whose entry by another aircraft is a conflict."""
        is_cylinder = self.zone_shape == "cylinder"
        return Zone(self.zone_radius_nm * NM, self.zone_half_height_ft * FT, is_cylinder)


class Tasks(Section):
    """The settings of each prediction task."""

    approach: ApproachSettings = ApproachSettings()
    """The task of predicting the time until an arrival lands."""
    trajectory: TrajectorySettings = TrajectorySettings()
    """The task of predicting a flight's future positions."""
    phase: PhaseSettings = PhaseSettings()
    """The task of naming a flight's present phase, such as climb or cruise."""
    conflict: ConflictSettings = ConflictSettings()
    """The task of predicting whether two flights will come too close."""


class TaskTraining(Section):
    """How the warm-up runs of one task's predictors differ from the others'."""

    runs_factor: float = Field(1, gt=0, le=100)
    """The factor on `training.runs` for this task."""
    duration_factor: float = Field(1, gt=0, le=100)
    """The factor on `training.duration_h` for this task."""
    set: dict[str, JsonValue] = {}
    """Values that change the scenario for these runs, by dotted keys as in `--set`."""


class Training(Section):
    """The warm-up runs on which predictors that need training are trained."""

    scenario: str | None = None
    """Another scenario to train on: a bundled name, or a file relative to this one."""
    runs: int = Field(1, ge=1, le=1000)
    """The number of warm-up runs."""
    duration_h: float = Field(24, gt=0, le=744)
    """The duration of each warm-up run."""
    pairs: int = Field(30_000, ge=1, le=1_000_000)
    """The number of pairs in each warm-up run of a scenario with `encounters`."""
    by_task: dict[Literal["approach", "trajectory", "phase", "conflict"], TaskTraining] = {}
    """Other warm-up runs for the tasks that learn best from other traffic, by task."""


class PredictorChoice(Section):
    """A predictor to score or a controller, with the parameters for its constructor."""

    name: Name
    """A registered name, such as `approach.nominal`."""
    label: Name | None = None
    """Its name in scores and answers, if that should differ from `name`."""
    params: dict[str, JsonValue] = {}
    """The arguments for its constructor, by name."""


def _expand_predictor_name(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


ListedPredictor = Annotated[
    PredictorChoice,
    BeforeValidator(_expand_predictor_name, json_schema_input_type=PredictorChoice | Name),
]
