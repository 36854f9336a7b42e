"""The metrics, from their glossary."""

from atmsim.metric_glossary import metric_groups
from tools.references import markdown


def table(group: str) -> str:
    """The table of one group of metrics, such as a task's."""
    rows = []
    for name, metric in metric_groups()[group].items():
        meaning = f"**{metric.title}.** {metric.meaning or markdown.NO_DESCRIPTION}"
        rows.append((f"`{name}`", meaning, metric.unit, metric.better or ""))
    return markdown.table(("Metric", "Meaning", "Unit", "Better"), rows)
