"""The speed profiles among which a twin chooses, so that its routes can take the real times."""

from typing import Any, NamedTuple


class SpeedProfile(NamedTuple):
    """How fast an airport's arrivals fly."""

    limit_kt: int
    schedule: tuple[tuple[float, int], ...]
    """Distances to go in NM, each with the speed in knots to which arrivals slow from there."""

    def control_keys(self) -> dict[str, Any]:
        """The profile as keys of a scenario's `control` section."""
        return {
            "speed_limit_kt": self.limit_kt,
            "speed_schedule": [
                {"to_go_nm": to_go_nm, "speed_kt": speed_kt} for to_go_nm, speed_kt in self.schedule
            ],
        }


# Both run from the slowest to the fastest, and a fit starts in the middle.
PROFILES_WITHOUT_TRACKS = (
    SpeedProfile(250, ((55, 220), (20, 180), (10, 160))),
    SpeedProfile(250, ((32, 220), (15, 180), (8, 160))),
    SpeedProfile(250, ((20, 220), (11, 180), (7, 160))),
    SpeedProfile(265, ((16, 220), (9, 180), (6, 160))),
    SpeedProfile(280, ((13, 220), (8, 180), (5.5, 160))),
)
FACTORS_ON_RECORDED_SPEEDS = (0.98, 0.99, 1.0, 1.01, 1.02)
