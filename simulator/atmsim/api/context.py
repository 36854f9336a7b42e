"""What the questions of one run have in common."""

from dataclasses import dataclass
from typing import NoReturn

from atmsim.errors import TrainingError
from atmsim.geometry import LocalFrame, Zone


@dataclass(frozen=True)
class Context:
    """What is the same for every question of a run."""

    frame: LocalFrame
    """The local frame, which turns `x_m` and `y_m` into latitude and longitude, and back."""
    horizons_s: tuple[int, ...]
    """The times after a trajectory question for which a position is wanted."""
    zone: Zone
    """The protection zone, whose entry is a conflict."""
    airport_elevation_m: float = 0.0
    """The elevation of the lowest runway or of a recording's airport, or 0 if there is none."""

    def place(self) -> tuple[float, float, float]:
        """Latitude, longitude and elevation. Runs at one airport have the same."""
        return self.frame.latitude, self.frame.longitude, self.airport_elevation_m


class ContextOfSeveralAirports(Context):
    """The context of a training set that joins airports, each with its own frame and elevation.

    Reading either raises TrainingError, because any one value would be wrong for most questions.
    """

    def __init__(self, any_context: Context) -> None:
        object.__setattr__(self, "horizons_s", any_context.horizons_s)
        object.__setattr__(self, "zone", any_context.zone)

    def __repr__(self) -> str:
        return f"ContextOfSeveralAirports(horizons_s={self.horizons_s}, zone={self.zone})"

    @property
    def frame(self) -> NoReturn:
        raise TrainingError(
            "it reads `context.frame`, but these questions are from several airports, each with "
            "its own frame. `questions.by_airport()` gives them apart"
        )

    @property
    def airport_elevation_m(self) -> NoReturn:
        raise TrainingError(
            "it reads `context.airport_elevation_m`, but these questions are from several "
            "airports. `questions.airport_elevation_m` has a value for each question"
        )
