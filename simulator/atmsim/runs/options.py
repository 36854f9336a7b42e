"""Read the options that commands share."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta

from atmsim.errors import InputError, unknown
from atmsim.units import DAY, HOUR, MINUTE

_SECONDS = {"d": DAY, "h": HOUR, "min": MINUTE, "m": MINUTE, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(d|h|min|m|s)\s*"


def hours(duration: str | timedelta) -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds() / HOUR
    text = str(duration).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise InputError(
            f"--duration {duration}: write a number and a unit, such as 90min, 6h or 30d"
        )
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text)) / HOUR


def chosen_tables(tables: str | Sequence[str] | None, available: Collection[str]) -> list[str]:
    if tables is None:
        return list(available)
    names = [name.strip() for name in (tables.split(",") if isinstance(tables, str) else tables)]
    if names == ["none"]:
        return []
    for name in names:
        if name not in available:
            raise InputError(f"--tables: {unknown('table of this run', name, available)}")
    return list(dict.fromkeys(names))
