"""The built-in wake schemes, from the values that the simulator uses."""

from atmsim.scenario.wake import WAKE_SCHEMES
from atmsim.units import KM, NM
from tools.references import markdown


def minima(name: str, unit: str) -> str:
    """A scheme's table, with a row for each leader. Distances are in `km` or in `NM`."""
    scheme = WAKE_SCHEMES[name]
    per_km = {"km": 1, "NM": KM / NM}[unit]
    rows = []
    for leader in scheme.categories:
        distances_km = scheme.wake_km.get(leader, {})
        times_s = scheme.departure_wake_s.get(leader, {})
        cells = []
        for follower in scheme.categories:
            parts = []
            if follower in distances_km:
                parts.append(f"{distances_km[follower] * per_km:.3g} {unit}")
            if follower in times_s:
                parts.append(f"{times_s[follower]:g} s")
            cells.append(", ".join(parts))
        rows.append((f"`{leader}`", *cells))
    return markdown.table(("Leader", *(f"`{each}` behind" for each in scheme.categories)), rows)


def members(name: str) -> str:
    """The table of the wake classes and the types in each of a scheme's categories."""
    categories = WAKE_SCHEMES[name].categories
    rows = [(f"`{category}`", ", ".join(listed)) for category, listed in categories.items()]
    return markdown.table(("Category", "Members"), rows)
