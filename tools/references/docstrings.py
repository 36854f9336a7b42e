"""Read docstrings in the Google style, and turn them into Markdown."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pkgutil import resolve_name
from typing import Any

from tools.references import markdown

# A line such as "Args:", and the indented lines under it.
_SECTION = re.compile(r"\A([A-Z]\w+):\n((?: {4}.*\n?)+)\Z")
_FIRST_HEADERS = {"Args": "Argument", "Raises": "It raises", "Returns": "It returns"}


def own_docstring(thing: Any) -> str:
    """The docstring of a class or a function, but not one that it inherits."""
    return inspect.cleandoc(thing.__doc__ or "")


def entries(docstring: str, title: str) -> dict[str, str]:
    """The names and descriptions in a section such as `Args`."""
    for block in docstring.split("\n\n"):
        section = _SECTION.match(block)
        if section and section[1] == title:
            return _read_entries(section[2])
    return {}


def prose(docstring: str) -> str:
    """The paragraphs of a docstring before its first section or example."""
    found = []
    for block in docstring.split("\n\n"):
        if _SECTION.match(block) or block.startswith(">>>"):
            break
        found.append(" ".join(block.split()))
    return markdown.paragraphs(found)


def as_markdown(docstring: str) -> str:
    """A whole docstring, with its sections as tables and its examples as code."""
    blocks = []
    for block in docstring.split("\n\n"):
        section = _SECTION.match(block)
        if section:
            header = _FIRST_HEADERS.get(section[1], section[1].removesuffix("s"))
            blocks.append(_entry_table(header, _read_entries(section[2])))
        elif block.startswith(">>>"):
            blocks.append(f"```pycon\n{block}\n```")
        else:
            blocks.append(block)
    return markdown.paragraphs(blocks)


def attribute_docstrings(owner: Any) -> dict[str, str]:
    """For each attribute of a class or a module, the text that stands under it, if any."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(owner)))
    statements = tree.body if inspect.ismodule(owner) else tree.body[0].body
    found = {}
    for statement, following in pairwise([*statements, None]):
        match statement:
            case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                found[name] = _text_of(following)
    return found


def fields(module: str, constant: str) -> str:
    """The table of the fields that the docstring under a module's constant describes."""
    docstring = attribute_docstrings(resolve_name(module))[constant]
    return _entry_table("Field", entries(docstring, "Fields"))


def _text_of(statement: ast.stmt | None) -> str:
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return inspect.cleandoc(text)
    return ""


def _read_entries(body: str) -> dict[str, str]:
    found = {}
    for entry in re.split(r"\n(?=\S)", textwrap.dedent(body).strip()):
        name, _, description = entry.partition(": ")
        found[name] = " ".join(description.split())
    return found


def _entry_table(header: str, described: dict[str, str]) -> str:
    rows = [(markdown.code_list(names.split(", ")), text) for names, text in described.items()]
    return markdown.table((header, "Meaning"), rows)
