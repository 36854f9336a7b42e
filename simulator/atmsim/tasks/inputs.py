"""The one description of what a plug-in sees."""

from dataclasses import dataclass
from typing import Any

from atmsim.errors import InputError, unknown
from atmsim.tasks.features import HISTORY_COLUMNS
from atmsim.tasks.track_store import RECORDER_CHANNELS

_SIZES = ("history_length", "history_step_s", "traffic_count", "route_length", "arrival_count")
_LARGEST_SIZE = 2000


@dataclass(frozen=True)
class Inputs:
    """What each question holds. The fields are the attributes of `atmsim.api.Predictor`."""

    columns: tuple[str, ...] | None = None
    """None stands for all that the source has."""
    optional_columns: tuple[str, ...] = ()
    history_columns: tuple[str, ...] = HISTORY_COLUMNS
    history_length: int = 0
    history_step_s: int = 0
    traffic_count: int = 0
    route_length: int = 0
    arrival_count: int = 0

    @classmethod
    def declared_by(cls, predictor: object) -> "Inputs":
        """Read a plug-in's attributes. Raises InputError if one of them is malformed."""
        sizes: dict[str, Any] = {name: getattr(predictor, name, 0) for name in _SIZES}
        for name, size in sizes.items():
            if not isinstance(size, int) or not 0 <= size <= _LARGEST_SIZE:
                raise InputError(f"`{name}` should be a whole number up to {_LARGEST_SIZE}")

        columns = getattr(predictor, "columns", None)
        optional = getattr(predictor, "optional_columns", ())
        if isinstance(columns, str) or isinstance(optional, str):
            raise InputError("`columns` and `optional_columns` should be lists of names")

        history_columns = tuple(getattr(predictor, "history_columns", None) or HISTORY_COLUMNS)
        known = (*HISTORY_COLUMNS, *RECORDER_CHANNELS)
        for name in history_columns:
            if name not in known:
                raise InputError(unknown("history column", name, known))

        return cls(
            columns=None if columns is None else tuple(columns),
            optional_columns=tuple(optional),
            history_columns=history_columns,
            **sizes,
        )
