"""The one description of what a plug-in sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from atmsim.errors import InputError, unknown
from atmsim.tasks.features import HISTORY_COLUMNS, TRAFFIC_COLUMNS
from atmsim.tasks.track_store import RECORDER_CHANNELS

_SIZES = (
    "history_length",
    "history_step_s",
    "traffic_count",
    "traffic_history_length",
    "route_length",
    "arrival_count",
)
_LARGEST_SIZE = 2000
_MOST_TRAFFIC_REPORTS = 10_000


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
    traffic_columns: tuple[str, ...] = TRAFFIC_COLUMNS
    traffic_history_length: int = 0
    route_length: int = 0
    arrival_count: int = 0

    @property
    def longest_history(self) -> int:
        """Of the flight's own history and that of its neighbours."""
        return max(self.history_length, self.traffic_history_length)

    @classmethod
    def declared_by(cls, predictor: object) -> "Inputs":
        """Read a plug-in's attributes. Raises InputError if one of them is malformed."""
        sizes: dict[str, Any] = {name: getattr(predictor, name, 0) for name in _SIZES}
        for name, size in sizes.items():
            if not isinstance(size, int | np.integer) or not 0 <= size <= _LARGEST_SIZE:
                raise InputError(f"`{name}` should be a whole number up to {_LARGEST_SIZE}")
            sizes[name] = int(size)
        if sizes["traffic_history_length"] and not sizes["traffic_count"]:
            raise InputError("`traffic_history_length` has no effect without `traffic_count`")
        if sizes["traffic_history_length"] * sizes["traffic_count"] > _MOST_TRAFFIC_REPORTS:
            raise InputError(
                "`traffic_count` times `traffic_history_length` should be at most "
                f"{_MOST_TRAFFIC_REPORTS:,}"
            )

        columns = getattr(predictor, "columns", None)
        optional = getattr(predictor, "optional_columns", ())
        if isinstance(columns, str) or isinstance(optional, str):
            raise InputError("`columns` and `optional_columns` should be lists of names")

        return cls(
            columns=None if columns is None else tuple(columns),
            optional_columns=tuple(optional),
            history_columns=_columns_of_part(
                predictor, "history", HISTORY_COLUMNS, RECORDER_CHANNELS
            ),
            traffic_columns=_columns_of_part(predictor, "traffic", TRAFFIC_COLUMNS),
            **sizes,
        )


def _columns_of_part(
    predictor: object, part: str, usual: tuple[str, ...], on_request: tuple[str, ...] = ()
) -> tuple[str, ...]:
    names = getattr(predictor, f"{part}_columns", None) or usual
    if isinstance(names, str):
        raise InputError(f"`{part}_columns` should be a list of names")
    known = (*usual, *on_request)
    for name in names:
        if name not in known:
            raise InputError(unknown(f"{part} column", name, known))
    return tuple(names)
