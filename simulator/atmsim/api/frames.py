"""Questions as pandas data frames."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def long_frame(columns: Mapping[str, NDArray[Any]], axes: Sequence[str]) -> Any:
    """A row for each cell of these equally shaped arrays, indexed by `axes`, without padding."""
    import pandas as pd

    shape = next(iter(columns.values())).shape
    flat = {name: values.ravel() for name, values in columns.items()}
    is_padding = np.ones(shape, bool).ravel()
    for values in flat.values():
        is_padding &= values == "" if values.dtype == object else np.isnan(values)
    index = pd.MultiIndex.from_product([range(size) for size in shape], names=axes)
    return pd.DataFrame(flat, index)[~is_padding]


def wide_frame(columns: Mapping[str, NDArray[Any]]) -> Any:
    """A row for each question, which starts with its time as a UTC `timestamp`."""
    import pandas as pd

    milliseconds = np.rint(columns["time_s"] * 1000).astype(np.int64)
    timestamp = pd.to_datetime(milliseconds, unit="ms", utc=True).as_unit("ms")
    return pd.DataFrame({"timestamp": timestamp, **columns}).rename_axis("question")
