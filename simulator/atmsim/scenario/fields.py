"""The base model and the value types that the parts of the schema share."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Key = tuple[str | int, ...]  # The path to a value, such as ("demand", "scale").
Item = TypeVar("Item")


class Section(BaseModel):
    """The base of every part of the schema. It is immutable, and refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )


class BadValueError(ValueError):
    """A value that is wrong given the rest of the scenario, and the key that holds it."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _check_shares(shares: dict[str, float]) -> dict[str, float]:
    if sum(shares.values()) <= 0:
        raise ValueError("at least one share must be above zero")
    return shares


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


Name = Annotated[str, Field(min_length=1, max_length=64)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Bearing = Annotated[float, Field(ge=0, le=360)]
Fraction = Annotated[float, Field(ge=0, le=1)]
SpeedKt = Annotated[float, Field(ge=50, le=400)]
LevelM = Annotated[float, Field(ge=-400, le=15_000)]
Seconds = Annotated[float, Field(ge=0, le=900)]
Weight = Annotated[float, Field(ge=0, le=1e9)]
Shares = Annotated[dict[Name, Weight], AfterValidator(_check_shares)]
OneOrMore = Annotated[
    list[Item],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=list[Item] | Item),
]
ClockTime = Annotated[str, Field(pattern=r"^(([01]?\d|2[0-3]):[0-5]\d|24:00)$")]


def seconds_of_day(clock_time: str) -> int:
    """The seconds since midnight of a time of day.

    >>> seconds_of_day("06:30")
    23400
    """
    hours, minutes = clock_time.split(":")
    return int(hours) * 3600 + int(minutes) * 60


def clock_time(second_of_day: int) -> str:
    """A time of day, as a scenario writes it.

    >>> clock_time(23400)
    '06:30'
    """
    hours, minutes = divmod(second_of_day // 60, 60)
    return f"{hours:02d}:{minutes:02d}"
