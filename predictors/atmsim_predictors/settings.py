"""The settings that a predictor takes as parameters: each one's default, and what it may be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from atmsim.errors import InputError, unknown


@dataclass(frozen=True)
class Whole:
    """A whole number from `least` to `most`. With `may_be_null`, None stands for no limit."""

    default: int | None
    least: int = 1
    most: int = 1_000_000_000
    may_be_null: bool = False

    def problem(self, value: Any) -> str | None:
        if value is None and self.may_be_null:
            return None
        if _is_a(value, Integral) and self.least <= value <= self.most:
            return None
        alternative = ", or null" if self.may_be_null else ""
        return f"a whole number from {self.least:,} to {self.most:,}{alternative}"


@dataclass(frozen=True)
class Number:
    """A finite number above 0, and up to `most`. A default of None is worked out from the data."""

    default: float | None
    most: float = math.inf
    may_be_zero: bool = False

    def problem(self, value: Any) -> str | None:
        if value is None and self.default is None:
            return None
        is_number = _is_a(value, Real) and math.isfinite(value)
        if is_number and (0 < value <= self.most or (self.may_be_zero and value == 0)):
            return None
        expected = "a number of 0 or more" if self.may_be_zero else "a number above 0"
        return expected if self.most == math.inf else f"{expected}, and at most {self.most:g}"


@dataclass(frozen=True)
class OneOf:
    """One of a few choices. The first is the default."""

    choices: tuple[Any, ...]

    @property
    def default(self) -> Any:
        return self.choices[0]

    def problem(self, value: Any) -> str | None:
        if value in self.choices:
            return None
        return " or ".join(str(choice).lower() for choice in self.choices)


Settings = Mapping[str, Whole | Number | OneOf]
SEED = Whole(0, least=0, most=2**32 - 1, may_be_null=True)


def read_settings(known: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of every known setting. Raises InputError for a wrong name or value.

    >>> read_settings({"trees": Whole(100), "share": Number(0.5, most=1)}, {"trees": 10})
    {'trees': 10, 'share': 0.5}
    """
    for name, value in given.items():
        if name not in known:
            raise InputError(unknown("parameter", name, known))
        expected = known[name].problem(value)
        if expected:
            raise InputError(f"{name} should be {expected}, not {value!r}")
    return {name: given.get(name, setting.default) for name, setting in known.items()}


def _is_a(value: Any, kind: type) -> bool:
    """Python counts true and false as numbers, but a user does not mean them so."""
    return isinstance(value, kind) and not isinstance(value, bool)
