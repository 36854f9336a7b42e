"""Each metric's name in words, its unit, and which way is better: for the report and the manual."""

import re
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Literal

import yaml

SHARE = "share"
"""The unit of a fraction from 0 to 1, which the report shows in per cent."""

_HORIZON = re.compile(r"(\d+)s")
_TRAFFIC_KINDS = {"free": "in free flight", "controlled": "in controlled traffic"}


@dataclass(frozen=True)
class MetricDescription:
    """What a reader needs in order to understand a metric."""

    title: str
    unit: str = ""
    """Empty for a count or a pure number."""
    better: Literal["lower", "higher"] | None = None
    """None if it only describes the traffic, or is best at a value that `meaning` gives."""
    meaning: str = ""

    @property
    def axis_title(self) -> str:
        """Its title with its unit, for an axis that has the values as they are stored."""
        return self.title if self.unit in ("", SHARE) else f"{self.title} ({self.unit})"


@cache
def metric_groups() -> dict[str, dict[str, MetricDescription]]:
    """All metrics by their names. Each task is a group, and so are `control`, `twin` and `cost`."""
    groups = yaml.load((files("atmsim") / "metric_glossary.yaml").read_bytes(), yaml.CSafeLoader)
    return {
        group: {name: MetricDescription(*entry) for name, entry in entries.items()}
        for group, entries in groups.items()
    }


def describe_metric(group: str, name: str) -> MetricDescription:
    """A metric of a group. One that is not listed, such as a user's own, has its name as title.

    >>> found = describe_metric("trajectory", "horizontal_m@120s")
    >>> found.title, found.unit, found.better
    ('Mean horizontal error, 120 s ahead', 'm', 'lower')
    """
    plain_name, _, suffix = name.partition("@")
    listed = metric_groups()["cost"] | metric_groups().get(group, {})
    if plain_name not in listed:
        return MetricDescription(name)
    found = listed[plain_name]
    if horizon := _HORIZON.fullmatch(suffix):
        return replace(found, title=f"{found.title}, {horizon[1]} s ahead")
    if suffix:
        return replace(found, title=f"{found.title} {_TRAFFIC_KINDS.get(suffix, suffix)}")
    return found
