"""Read JSON: a source's own objects, or a table in one of the usual shapes."""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
from pydantic_core import from_json

from atmsim.errors import InputError
from atmsim.importing.formats import JSON_FORMATS
from atmsim.importing.tables import Document, JsonFormat, NotTrafficError, Table, table_of

_SPACE = re.compile(r"\s*")
_FIRST_RECORD = re.compile(r"\s*\[\s*(?=\{)")
_WHAT_IS_READ = (
    "The import reads a list of flat records, one record a line, a table from pandas, and the JSON "
    "of readsb, OpenSky and Flightradar24; save the reports as CSV, with a row for each"
)


def open_json(text: str) -> Table:
    """The table of a file that holds one JSON value, or several one after another."""
    if not text.strip():
        raise NotTrafficError("is empty")
    try:
        with _without_garbage_collection():
            return _open(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"is JSON that is damaged or cut short, at line {error.lineno}, column {error.colno} "
            f"({error.msg}); export or download it again"
        ) from None


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching its lists for them takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _open(text: str) -> Table:
    in_list = _FIRST_RECORD.match(text)
    if in_list:
        first, _ = json.JSONDecoder().raw_decode(text, in_list.end())
        source = _format_of(first)
        if source:
            return _source_table(source, [each for part in _values(text) for each in part])
        return _record_table(text, is_list=True)
    try:
        first = from_json(text)  # Twice as quick as the standard library, on one value.
        documents = iter([first])
        is_single = True
    except ValueError:
        first = next(_values(text))
        documents = _values(text)
        is_single = False
    if not isinstance(first, dict):
        raise NotTrafficError(f"is JSON whose values have no names. {_WHAT_IS_READ}")
    source = _format_of(first)
    if source:
        return _source_table(source, list(documents))
    if is_single:
        return table_of(_frame_in(first))
    return _record_table(text, is_list=False)


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    end = 0
    while True:
        space = _SPACE.match(text, end)
        assert space
        if space.end() == len(text):
            return
        value, end = decoder.raw_decode(text, space.end())
        yield value


def _format_of(document: Document) -> JsonFormat | None:
    return next((each for each in JSON_FORMATS if each.matches(document)), None)


def _source_table(source: JsonFormat, documents: list[Document]) -> Table:
    frames = []
    for number, document in enumerate(documents, 1):
        try:
            frames.append(source.rows(document))
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            detail = str(error).partition("\n")[0][:120]
            raise InputError(
                f"is {source.format.name} JSON, but object {number} of it has a value that is "
                f"missing or of the wrong type ({detail})"
            ) from None
    return table_of(pl.concat(frames), format=source.format)


def _record_table(text: str, is_list: bool) -> Table:
    if "NaN" in text or "Infinity" in text:  # As Python writes them, though JSON has neither.
        text = re.sub(r'(?<=":) ?(NaN|-?Infinity)(?=\s*[,}])', "null", text)
    read = pl.read_json if is_list else pl.read_ndjson
    try:
        return table_of(read(text.encode(), infer_schema_length=None))
    except pl.exceptions.PolarsError:
        # The standard library says where the text is damaged, and takes mixed types.
        values = list(_values(text))
        records = [record for value in values for record in value] if is_list else values
        return table_of(_frame_of_records(records))


def _frame_in(document: Document) -> pl.DataFrame:
    """The table in an object: pandas' columns or split layout, wrapped records, or one record."""
    values = list(document.values())
    if document.get("type") in ("FeatureCollection", "Feature"):
        raise NotTrafficError(
            "is GeoJSON; save its points as CSV with a time, a latitude and a longitude, as QGIS "
            "or ogr2ogr -f CSV -lco GEOMETRY=AS_XY can"
        )
    if _is_list_of(document.get("columns"), str) and _is_list_of(document.get("data"), list):
        names = document["columns"]
        return _frame_of_records([dict(zip(names, row, strict=False)) for row in document["data"]])
    record_lists = [value for value in values if _is_list_of(value, dict)]
    if len(record_lists) == 1:
        return _frame_of_records(record_lists[0])
    if values and all(isinstance(value, dict) for value in values):
        index = list(values[0])
        if all(value.keys() == values[0].keys() for value in values):
            document = {name: [column[at] for at in index] for name, column in document.items()}
            values = list(document.values())
    if _is_list_of(values, list) and len({len(value) for value in values}) == 1:
        return _frame_of_columns(document)
    if any(isinstance(value, dict) for value in values) or record_lists:
        keys = ", ".join(list(document)[:10])[:200]
        raise NotTrafficError(f"is a nested JSON object with the keys {keys}. {_WHAT_IS_READ}")
    return _frame_of_records([document])


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, kind) for each in value)


def _frame_of_records(records: list[Any]) -> pl.DataFrame:
    if not _is_list_of(records, dict):
        raise NotTrafficError(f"is JSON in which not every record has names. {_WHAT_IS_READ}")
    names = dict.fromkeys(name for record in records for name in record)
    return _frame_of_columns({name: [record.get(name) for record in records] for name in names})


def _frame_of_columns(columns: dict[str, list[Any]]) -> pl.DataFrame:
    """A column that is not all numbers becomes text, to be read as the cells of a CSV file are."""
    series = []
    for name, values in columns.items():
        types = set(map(type, values)) - {type(None)}
        if float in types and types <= {int, float}:
            series.append(pl.Series(name, values, pl.Float64))
        else:
            series.append(
                pl.Series(name, [None if each is None else str(each) for each in values], pl.String)
            )
    return pl.DataFrame(series)
