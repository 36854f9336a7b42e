"""The public classes and functions, from their signatures and docstrings."""

import inspect
import textwrap
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

from tools.references import docstrings, markdown

_WIDTH = 88


def sections(module_name: str, *first: str) -> str:
    """A section for each class and function that is named, and then for the rest of `__all__`."""
    module = resolve_name(module_name)
    blocks = []
    for name in dict.fromkeys([*first, *getattr(module, "__all__", ())]):
        thing = getattr(module, name)
        if inspect.isfunction(thing):
            blocks += [f"### `{name}`", *_function_blocks(f"{module_name}.{name}", thing)]
        elif inspect.isclass(thing):
            blocks += [f"### `{name}`", *_class_blocks(name, thing)]
    return markdown.paragraphs(blocks)


def _function_blocks(name: str, function: Any) -> list[str]:
    text = docstrings.as_markdown(docstrings.own_docstring(function))
    return [_signature(name, function), text or f"`{name}`: {markdown.NO_DESCRIPTION}"]


def _class_blocks(class_name: str, owner: type) -> list[str]:
    """A record's fields must all be described. Other members without a docstring are left out."""
    attributes = docstrings.attribute_docstrings(owner)
    for name in getattr(owner, "__match_args__", ()):
        attributes[name] = attributes[name] or markdown.NO_DESCRIPTION
    methods = []
    for name, member in vars(owner).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            attributes[name] = docstrings.own_docstring(member)
        elif inspect.isroutine(member) and member.__doc__ and name not in attributes:
            methods += _function_blocks(f"{class_name}.{name}", getattr(owner, name))
    rows = [(f"`{name}`", text) for name, text in attributes.items() if text and name[0] != "_"]
    about = docstrings.as_markdown(docstrings.own_docstring(owner))
    return [about, markdown.table(("Attribute", "Meaning"), rows), *methods]


def _signature(name: str, function: Any) -> str:
    """The call with its defaults, and without types."""
    parameters = inspect.signature(function).parameters.values()
    shown = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    call = f"{name}{inspect.Signature(shown)}".replace("'", '"')
    lines = textwrap.fill(call, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return f"```py\n{lines}\n```"
