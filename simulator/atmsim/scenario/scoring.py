"""Schema of the `tasks` and `predictors` sections: what is asked, and of whom."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from atmsim.scenario.fields import Name, OneOrMore, Section

Period = Annotated[int, Field(ge=1, le=3600)]
Horizon = Annotated[int, Field(ge=1, le=1800)]
Horizons = Annotated[OneOrMore[Horizon], AfterValidator(lambda given: sorted({*given}))]


class ApproachSettings(Section):
    period_s: Period = 60
    """Between questions about one flight, counted from its entry."""


class PhaseSettings(Section):
    period_s: Period = 20


class TrajectorySettings(Section):
    period_s: Period = 20
    horizons_s: Horizons = [30, 60, 120, 180, 300]


class ConflictSettings(Section):
    period_s: Period = 20
    lookahead_s: Horizon = 300
    zone_radius_nm: float = Field(5, gt=0, le=30)
    zone_half_height_ft: float = Field(2000, gt=0, le=10_000)
    nearby_nm: float = Field(20, gt=0, le=200)
    """Pairs are asked about within this horizontal distance."""
    above_ft: float = Field(2000, ge=-1500, le=50_000)
    """Pairs are asked about while both are above this altitude."""


class Tasks(Section):
    approach: ApproachSettings = ApproachSettings()
    trajectory: TrajectorySettings = TrajectorySettings()
    phase: PhaseSettings = PhaseSettings()
    conflict: ConflictSettings = ConflictSettings()


class PredictorChoice(Section):
    name: Name
    """A registered name, such as `approach.nominal`."""
    label: Name | None = None
    """Its name in scores and answers."""
    params: dict[str, JsonValue] = {}


def _named_predictor(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


ListedPredictor = Annotated[
    PredictorChoice,
    BeforeValidator(_named_predictor, json_schema_input_type=PredictorChoice | Name),
]
