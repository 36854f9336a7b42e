"""What a user may say about how to read the files."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import available_timezones

from atmsim.errors import InputError, unknown
from atmsim.importing.fields import OTHER_HEADERS, UNITS, unit_named

DATE_ORDERS = ("ymd", "dmy", "mdy")
DEFAULT_ENCODING = "utf-8"


@dataclass(frozen=True)
class ReadOptions:
    """The options that settle what a file leaves open. Each is checked on creation."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    phases: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str = DEFAULT_ENCODING

    def __post_init__(self) -> None:
        for name in self.columns:
            if name not in OTHER_HEADERS:
                raise InputError(f"--column: {unknown('field', name, OTHER_HEADERS)}")
        for name, unit in self.units.items():
            if name not in UNITS:
                raise InputError(f"--unit: {unknown('field with a unit', name, UNITS)}")
            if unit_named(unit) not in UNITS[name]:
                raise InputError(f"--unit {name}={unit}: write {' or '.join(UNITS[name])}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order {self.date_order}: write ymd, dmy or mdy")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal {self.decimal}: write . or ,")
        if self.timezone and self.timezone not in available_timezones():
            # No name is offered, because one that is spelt alike has other times.
            raise InputError(
                f"--timezone: unknown time zone {self.timezone!r}. Write UTC, or the place's name "
                "in the tz database, such as Europe/Paris or Asia/Shanghai. An offset that holds "
                "all year has its sign reversed there: UTC+2 is Etc/GMT-2, and UTC-5 is Etc/GMT+5"
            )
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise InputError(f"--encoding: unknown encoding {self.encoding!r}") from None
