"""The commands and their options, from their help texts."""

import inspect
import re
from typing import Any

from typer.main import get_command

from atmsim.cli import app
from tools.references import markdown

_STATED_DEFAULT = re.compile(r"\s*\[default: (.*)\]$")


def overview() -> str:
    """A table with a row for each command."""
    rows = []
    for name, command in get_command(app).commands.items():
        summary, *_ = inspect.cleandoc(command.help).split("\n\n")
        rows.append((f"[`{name}`](#atmsim-{name})", summary))
    return markdown.table(("Command", "What it does"), rows)


def sections() -> str:
    """A section for each command."""
    blocks = []
    for name, command in get_command(app).commands.items():
        required = [_written(each) for each in command.params if each.required]
        usage = " ".join(["atmsim", name, *required])
        rows = [_row(each) for each in command.params]
        blocks.append(f"## atmsim {name}")
        blocks.append(inspect.cleandoc(command.help))
        blocks.append(f"```text\n{usage}\n```")
        blocks.append(markdown.table(("Argument or option", "Meaning", "Default"), rows))
    return markdown.paragraphs(blocks)


def _written(parameter: Any) -> str:
    """An argument or an option, as one types it."""
    repeats = "" if parameter.nargs == 1 else "..."
    placeholder = parameter.metavar or parameter.name.upper() + repeats
    if parameter.param_type_name == "argument":
        return placeholder
    if parameter.is_flag:
        return " / ".join([*parameter.opts, *parameter.secondary_opts])
    return f"{parameter.opts[0]} {placeholder}"


def _row(parameter: Any) -> tuple[str, str, str]:
    help_text = parameter.help or ""
    meaning = _STATED_DEFAULT.sub("", help_text) or markdown.NO_DESCRIPTION
    stated = _STATED_DEFAULT.search(help_text)
    if stated:
        default = stated[1]
    elif parameter.required:
        default = "required"
    elif parameter.default is True:
        default = "on"
    elif parameter.default:
        default = markdown.value(parameter.default)
    else:
        default = ""
    return f"`{_written(parameter)}`", meaning, default
