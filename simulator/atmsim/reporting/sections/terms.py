"""The definitions of the words that a page uses."""

from atmsim.reporting.parts import Facts, Section
from atmsim.reporting.ranking import SIGNIFICANT_BELOW
from atmsim.reporting.report_data import ReportData
from atmsim.tasks.conflict.metrics import ALERT_AT

_SIMULATED_ENTRY = "The moment at which an arrival passes the entry fix of its route."
_INSIDE = "Between entry and landing. Approach time is the time that an arrival spends inside."
_SIMULATED_WAITS = {
    "Delay inside": "How much later an arrival lands than it would on its planned route in an "
    "empty sky. It loses that time by speed, vectors and holding.",
    "Waiting outside": "The time for which an arrival is held back before it appears, because "
    "there is no room for it inside. It is not part of the approach time, or of the delay inside.",
}
_SCORES = {
    "Baseline": "The simple predictor that the others must beat. Each task has one.",
    "Best constant": "The one answer that scores best if it is given to every question, chosen "
    "with hindsight.",
    "Skill": "The share of the error that is gone, counted from the better of the baseline and "
    "the best constant. For a share of right answers, the error is the share of wrong ones.",
    "95 % interval": "The range of the score when the traffic is resampled 1,000 times, in blocks "
    "of flights that flew together.",
    "Paired test": "It takes the difference between two predictors on each of those resamples. "
    "Hard traffic is hard for both, and so cancels out. The smaller p is, the less likely chance "
    f"is to give such a difference; under {SIGNIFICANT_BELOW}, this page calls it real. Each "
    "predictor is tested against the leader, with no correction for their number.",
}
_CONFLICTS = {
    "Conflict, or zone entry": "One aircraft enters the protection zone around another. The "
    "leaderboard gives the zone's size.",
    "Alert": f"A predicted chance of a conflict of {100 * ALERT_AT:.0f} % or more. It is false if "
    "no conflict follows within the look-ahead. A conflict with no alert before it is missed.",
}


def terms_section(data: ReportData) -> Section:
    """Only those that this page has a use for."""
    imported = data.manifest.get("import")
    terms: dict[str, str] = {}
    if data.manifest["traffic"].get("arrivals"):
        entry = _recorded_entry(imported["ring_nm"]) if imported else _SIMULATED_ENTRY
        terms |= {"Entry": entry, "Inside": _INSIDE}
        if not imported:
            terms |= _SIMULATED_WAITS
    if data.records:
        terms |= _SCORES
    if any(record["task"] == "conflict" for record in data.records):
        terms |= _CONFLICTS
    if not imported and not data.flights.is_empty():
        terms["Loss of separation"] = (
            "Two aircraft come nearer than both the radar minimum and the vertical minimum."
        )
    return Section("Terms", [Facts("", terms)] if terms else [])


def _recorded_entry(ring_nm: float | None) -> str:
    if ring_nm is None:
        return "The moment at which the log says that an arrival's approach begins."
    return f"The moment at which an arrival first crosses the ring {ring_nm:g} NM from its airport."
