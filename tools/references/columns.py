"""The columns of stored tables and of questions, from the glossary of datasets."""

from collections.abc import Iterable

from atmsim.datasets.glossary import about, columns_of_part, describe
from atmsim.datasets.tables import SCHEMAS
from atmsim.tasks import TASKS
from atmsim.tasks.features import HISTORY_COLUMNS, SEVERAL_AIRPORTS, TRAFFIC_COLUMNS
from atmsim.tasks.track_store import RECORDER_CHANNELS
from tools.references import markdown

# Only some datasets have these columns, so the tables' schemas leave them out.
_OPTIONAL_COLUMNS = {
    "flights": ("takeoff_airport", "landing_airport"),
    "answers": ("label_changed",),
}
_LATER_PATHS = ("path2_", "path3_", "path4_", "path5_")
_SOURCES = {
    "weather": "simulated traffic",
    "operations": "simulated traffic",
    "recorder": "a flight recorder",
    SEVERAL_AIRPORTS: "several airports",
}


def table_overview() -> str:
    """A table with a row for each stored table."""
    rows = [(f"[`{name}`](#{name})", about(name)) for name in (*SCHEMAS, "samples")]
    return markdown.table(("Table", "What it holds"), rows)


def table_sections() -> str:
    """A section for each stored table but `samples`."""
    blocks = []
    for table, schema in SCHEMAS.items():
        names = [*schema, *_OPTIONAL_COLUMNS.get(table, ())]
        shown = [name for name in dict.fromkeys(names) if not name.startswith(_LATER_PATHS)]
        blocks.append(f"## {table}")
        blocks.append(stored_columns(table, shown))
    return markdown.paragraphs(blocks)


def stored_columns(table: str, names: Iterable[str]) -> str:
    """The table of some columns of one stored table."""
    rows = [(*_row(table, name), describe(table, name)["known"]) for name in names]
    return markdown.table(("Column", "Unit", "Meaning", "Known"), rows)


def shared_question_columns() -> str:
    """The table of the columns that the questions of every task have."""
    return _question_table(_shared_columns())


def own_question_columns(task: str) -> str:
    """The table of the further columns of one task's questions."""
    shared = _shared_columns()
    own = {name: need for name, need in _columns_of(task).items() if name not in shared}
    return _question_table(own)


def withheld_columns(task: str) -> str:
    """The names of the columns that are empty in a task's questions."""
    return markdown.code_list(TASKS[task].withheld_columns)


def part_columns(part: str) -> str:
    """The table of the columns of a question's history, traffic, route or arrivals."""
    of_reports = {"history": (*HISTORY_COLUMNS, *RECORDER_CHANNELS), "traffic": TRAFFIC_COLUMNS}
    names = of_reports.get(part) or columns_of_part(part)
    rows = [_row(f"samples/{part}", name) for name in names]
    return markdown.table(("Column", "Unit", "Meaning"), rows)


def _columns_of(task: str) -> dict[str, str]:
    """Each column of a task's questions, and what a source needs to have it."""
    found = {"time_s": ""}
    for group in TASKS[task].groups:
        found |= dict.fromkeys(group.names, _SOURCES.get(group.table, ""))
    return found | dict.fromkeys(TASKS[task].asked_columns, "")


def _shared_columns() -> dict[str, str]:
    first, *others = [_columns_of(task) for task in TASKS]
    return {name: need for name, need in first.items() if all(name in each for each in others)}


def _question_table(needs: dict[str, str]) -> str:
    rows = [(*_row("samples", name), need) for name, need in needs.items()]
    return markdown.table(("Column", "Unit", "Meaning", "Only with"), rows)


def _row(table: str, name: str) -> tuple[str, str, str]:
    column = describe(table, name)
    return f"`{name}`", column["unit"] or "", column["meaning"]
