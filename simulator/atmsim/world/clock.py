"""World time: seconds from an epoch shortly before the scenario's start."""

from datetime import datetime, timedelta

from atmsim.scenario import Scenario
from atmsim.units import DAY, HOUR

_HEAD_START_S = HOUR  # A supplied flight that enters at the start has to appear before it.


class Clock:
    """Converts between world time, dates and local days."""

    def __init__(self, scenario: Scenario) -> None:
        self.epoch_unix_s = int(scenario.start.timestamp()) - _HEAD_START_S
        self.start_s = _HEAD_START_S
        self.end_s = _HEAD_START_S + scenario.duration_h * HOUR
        offset_s = int((scenario.start.utcoffset() or timedelta()).total_seconds())
        if scenario.airspace.utc_offset_h is not None:
            offset_s = round(scenario.airspace.utc_offset_h * HOUR)
        self.midnight_s = -((self.epoch_unix_s + offset_s) % DAY)
        """The last local midnight at or before the epoch."""

    def at(self, moment: datetime) -> float:
        """The world time of a moment."""
        return moment.timestamp() - self.epoch_unix_s

    def local_day(self, time_s: float) -> tuple[int, float]:
        """The number of the local day, and the seconds since it began."""
        day, second = divmod(time_s - self.midnight_s, DAY)
        return int(day), second
