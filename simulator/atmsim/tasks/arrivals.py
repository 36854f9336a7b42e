"""The airport's latest arrivals, as they are known at each question's time."""

import numpy as np

from atmsim.tasks.columns import Table, take_or_missing
from atmsim.tasks.features import route_to_go
from atmsim.tasks.picture import ENTRY_STATE, Picture
from atmsim.units import DAY

_PRESENT = ("x_m", "y_m", "altitude_m", "groundspeed_mps", "track_deg", "time_s")


def recent_arrivals(picture: Picture, asked: Table, count: int) -> Table:
    """The last other flights to have entered, newest first."""
    log, now_s = picture.arrivals, asked["time_s"][:, None]
    rows = np.searchsorted(log["entry_s"], now_s, side="right") - 1 - np.arange(count + 1)
    rows = np.maximum(rows, -1)
    is_own = np.append(log["number"], -1)[rows] == asked["flight"][:, None]
    rows = np.take_along_axis(rows, np.argsort(is_own, axis=1, kind="stable"), axis=1)[:, :count]
    known = take_or_missing(log, rows)
    has_landed = known["landing_s"] <= now_s
    is_inside = (rows >= 0) & ~has_landed & ~(known["end_s"] < now_s)
    inside = {
        "flight": known["number"][is_inside].astype(np.int64),
        "time_s": np.broadcast_to(now_s, rows.shape)[is_inside],
    }
    inside["report"] = picture.reports.latest(inside["flight"], inside["time_s"], DAY)
    present = take_or_missing(
        {name: picture.reports.rows[name] for name in _PRESENT}, inside["report"]
    )
    present["report_age_s"] = inside["time_s"] - present.pop("time_s")
    columns = {
        "entry_time_s": known["entry_s"],
        "landing_time_s": np.where(has_landed, known["landing_s"], np.nan),
        "runway": np.where(has_landed, known["runway"], ""),
        **{name: known[name] for name in ("entry_fix", "wake", *ENTRY_STATE)},
    }
    for name, values in (present | route_to_go(picture, inside)).items():
        columns[name] = np.full(rows.shape, np.nan)
        columns[name][is_inside] = values
    return columns
