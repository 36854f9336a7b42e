"""Write the pages of docs/reference that come from the code: `python -m tools.references`.

A page is a template in `templates/`. It holds the page's prose, and calls the functions of the
other modules for its tables.
"""

from pathlib import Path

import jinja2

from tools.references import (
    columns,
    commands,
    docstrings,
    keys,
    metrics,
    plug_ins,
    python_api,
    wake,
)

FOLDER = Path(__file__).resolve().parents[2] / "docs/reference"
_NOTICE = "<!-- Do not edit. `python -m tools.references` writes this page from the code. -->"


def pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(
        columns=columns,
        commands=commands,
        docstrings=docstrings,
        keys=keys,
        metrics=metrics,
        plug_ins=plug_ins,
        python_api=python_api,
        wake=wake,
    )
    texts = {}
    for name in templates.list_templates():
        title, _, body = templates.get_template(name).render().partition("\n")
        texts[FOLDER / name.removesuffix(".jinja")] = f"{title}\n\n{_NOTICE}\n{body}\n"
    return texts
