"""Wake schemes: the categories into which aircraft fall, and the minima between them.

docs/reference/wake-schemes.md names the sources of the built-in schemes.
"""

from typing import Annotated, Self, get_args

from pydantic import Field, model_validator

from atmsim.errors import unknown
from atmsim.scenario.fields import Name, OneOrMore, Seconds, Section
from atmsim.scenario.traffic import Wake
from atmsim.units import KM, NM

WakeTable = dict[str, dict[str, float]]
WakeDistancesKm = dict[Name, dict[Name, Annotated[float, Field(ge=0, le=20)]]]
WakeIntervalsS = dict[Name, dict[Name, Seconds]]


class WakeScheme(Section):
    """Wake categories, and the minima between a leader of one and a follower of another."""

    categories: dict[Name, OneOrMore[Name]] = Field(min_length=1, max_length=200)
    """The members of each category: type codes, or the classes L, M, H and J for all others."""
    wake_km: WakeDistancesKm = {}
    """The distances on final, by leader and then by follower. Other pairs keep the radar's."""
    departure_wake_s: WakeIntervalsS = {}
    """The times between lift-offs, by leader and then by follower."""

    def category_of(self, *names: str | None) -> str | None:
        """The category that lists the first of these type codes and classes that any lists.

        >>> WAKE_SCHEMES["recat-eu"].category_of("B763", "H")
        'C'
        """
        for name in names:
            for category, members in self.categories.items():
                if name in members:
                    return category
        return None

    def check_table(self, table: WakeTable) -> None:
        """Raise a ValueError if a table names a category that this scheme does not have."""
        for leader, row in table.items():
            for name in (leader, *row):
                if name not in self.categories:
                    raise ValueError(unknown("wake category", name, self.categories))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for category, members in self.categories.items():
            for member in members:
                first = self.category_of(member)
                if first != category:
                    raise ValueError(f"{member} is in both {first} and {category}")
        self.check_table(self.wake_km)
        self.check_table(self.departure_wake_s)
        return self


def with_changes(table: WakeTable, changes: WakeTable) -> WakeTable:
    """A table of minima in which some pairs have other values."""
    return {leader: table.get(leader, {}) | changes.get(leader, {}) for leader in table | changes}


def changes_from(table: WakeTable, changed: WakeTable) -> WakeTable:
    """The reverse of `with_changes`: the pairs of `changed` that differ from `table`."""
    changes: WakeTable = {}
    for leader, row in changed.items():
        for follower, value in row.items():
            if table.get(leader, {}).get(follower) != value:
                changes.setdefault(leader, {})[follower] = value
    return changes


def _in_km(table_nm: WakeTable) -> WakeTable:
    return {
        leader: {follower: round(nm * NM / KM, 3) for follower, nm in row.items()}
        for leader, row in table_nm.items()
    }


_BY_CLASS = {wake: [wake] for wake in get_args(Wake)}
_BY_CLASS_DEPARTURES_S: WakeTable = {
    "J": {"H": 120, "M": 180, "L": 180},
    "H": {"M": 120, "L": 120},
    "M": {"L": 120},
}

# RECAT-EU goes by the highest mass at take-off and the wingspan. Above 100 t, A has a span over
# 72 m, C one under 52 m, and B lies between. From 15 to 100 t, D has a span over 32 m, and E a
# smaller one. F is lighter. Each class stands where most of its types are.
_RECAT_EU_MEMBERS = {
    "A": "J A124 A388",
    "B": "H",
    "C": "A306 A30B A310 B703 B752 B753 B762 B763 B764 DC10 IL76 MD11",
    "D": "M",
    "E": "AT43 AT45 AT46 AT72 AT73 AT75 AT76 B712 B732 B733 B734 B735 C750 CL30 CL35 CL60 CRJ1 "
    "CRJ2 CRJ7 CRJ9 CRJX DH8A DH8B DH8C DH8D E135 E145 E170 E190 E195 E75L E75S F100 F2TH F70 "
    "F900 FA7X FA8X GL5T GL7T GLEX GLF4 GLF5 GLF6 RJ1H RJ85 SB20 SU95",
    "F": "L B190 C25C C560 C56X C680 C68A D328 E120 E55P H25B JS41 LJ35 LJ45 LJ60 LJ75 PC24 SF34",
}

WAKE_SCHEMES = {
    "china-2019": WakeScheme(
        categories=_BY_CLASS,
        wake_km={
            "J": {"H": 11.1, "M": 13.0, "L": 14.8},
            "H": {"H": 7.4, "M": 9.3, "L": 11.1},
            "M": {"L": 9.3},
        },
        departure_wake_s=_BY_CLASS_DEPARTURES_S,
    ),
    "icao": WakeScheme(
        categories=_BY_CLASS,
        wake_km=_in_km(
            {"J": {"H": 6, "M": 7, "L": 8}, "H": {"H": 4, "M": 5, "L": 6}, "M": {"L": 5}}
        ),
        departure_wake_s=_BY_CLASS_DEPARTURES_S,
    ),
    "recat-eu": WakeScheme(
        categories={name: members.split() for name, members in _RECAT_EU_MEMBERS.items()},
        wake_km=_in_km(
            {
                "A": {"A": 3, "B": 4, "C": 5, "D": 5, "E": 6, "F": 8},
                "B": {"B": 3, "C": 4, "D": 4, "E": 5, "F": 7},
                "C": {"C": 3, "D": 3, "E": 4, "F": 6},
                "D": {"F": 5},
                "E": {"F": 4},
                "F": {"F": 3},
            }
        ),
        departure_wake_s={
            "A": {"B": 100, "C": 120, "D": 140, "E": 160, "F": 180},
            "B": {"D": 100, "E": 120, "F": 140},
            "C": {"D": 80, "E": 100, "F": 120},
            "D": {"F": 120},
            "E": {"F": 100},
            "F": {"F": 80},
        },
    ),
}
