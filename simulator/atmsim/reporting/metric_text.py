"""Scores as text, with their units, and with enough digits to tell them apart."""

import math
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any

from atmsim.metric_glossary import SHARE, MetricDescription
from atmsim.reporting.parts import Cell

_MOST_EXTRA_DECIMALS = 2
_MOST_DECIMALS = 9
_SPACE = "\N{NO-BREAK SPACE}"
_MINUS = "\N{MINUS SIGN}"


class ScoreFormat:
    """Writes the values of one metric alike. It is made from all that will be compared.

    >>> form = ScoreFormat(MetricDescription("Right answers", SHARE), [0.99844, 0.99602])
    >>> form.number(0.99844), form.number(0.99602)
    ('99.84', '99.60')
    """

    def __init__(self, metric: MetricDescription, values: Iterable[float | None]) -> None:
        self.metric = metric
        self._values = [value for value in values if value is not None]
        self._is_share = metric.unit == SHARE
        self._scale = 100 if self._is_share else 1
        self._decimals = self._fewest_decimals()

    def number(self, value: float, sign: str = "") -> str:
        """Without the unit. A `sign` of `+` is also written before a positive number."""
        return f"{self._scale * value:{sign}z,.{self._decimals}f}".replace("-", _MINUS)

    def value(self, value: float | None) -> str:
        """With the unit."""
        if value is None:
            return ""
        unit = "%" if self._is_share else self.metric.unit
        return f"{self.number(value)}{_SPACE}{unit}".strip()

    def difference(self, value: float) -> str:
        """With its sign. Shares differ by percentage points."""
        unit = "points" if self._is_share else self.metric.unit
        return f"{self.number(value, '+')}{_SPACE}{unit}".strip()

    def interval(self, low: float | None, high: float | None, sign: str = "") -> str:
        if low is None or high is None:
            return ""
        return f"{self.number(low, sign)} to {self.number(high, sign)}"

    def best(self) -> float | None:
        """The best of the values. None if no way is better, or if they are all alike."""
        if self.metric.better is None or len(set(self._values)) < 2:
            return None
        return min(self._values) if self.metric.better == "lower" else max(self._values)

    def cell(self, estimate: Mapping[str, Any]) -> Cell:
        """A value over its interval, in bold if it is the best."""
        value = estimate["value"]
        interval = self.interval(estimate.get("low"), estimate.get("high"))
        is_best = value is not None and value == self.best()
        return Cell(self.value(value), interval, "strong" if is_best else "")

    def _fewest_decimals(self) -> int:
        values = {self._scale * value for value in self._values}
        if all(value == round(value) for value in values):
            return 0
        if self._is_share:  # Near 100 %, the digits that matter are those of what is missing.
            sizes = [min(abs(value), abs(100 - value)) for value in values]
            significant_digits = 2
        else:
            sizes = [abs(value) for value in values]
            significant_digits = 3
        usual_size = median(size for size in sizes if size)
        fewest = significant_digits - 1 - math.floor(math.log10(usual_size))
        fewest = min(max(fewest, 0), _MOST_DECIMALS)
        for decimals in range(fewest, fewest + _MOST_EXTRA_DECIMALS + 1):
            if len({round(value, decimals) for value in values}) == len(values):
                return decimals
        return fewest


def metric_name_cell(metric: MetricDescription, code: str = "") -> Cell:
    """A metric's title over which way is better, and over its name in `scores.json` if given."""
    details = [f"{metric.better} is better"] if metric.better else []
    if code and code != metric.title:
        details.append(code)
    return Cell(metric.title, " · ".join(details), hint=metric.meaning)


def p_text(p: float) -> str:
    """The least p that 1,000 resamples can give is just under 0.002.

    >>> p_text(0.001998), p_text(0.0499), p_text(0.87)
    ('p < 0.002', 'p = 0.0499', 'p = 0.87')
    """
    return "p < 0.002" if p < 0.002 else f"p = {p:.{3 if 0.049 < p < 0.051 else 2}g}"


def listed(names: Iterable[str]) -> str:
    """The names as in a sentence.

    >>> listed(["A", "B", "C"])
    'A, B and C'
    """
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
