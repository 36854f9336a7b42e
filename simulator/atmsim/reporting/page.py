"""Put sections, and perhaps a radar replay, into one HTML file that needs nothing else."""

from collections.abc import Sequence
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup

from atmsim.caches import cache_folder
from atmsim.datasets.files import write_atomically
from atmsim.reporting.parts import Section
from atmsim.reporting.replay.contents import Replay


def write_page(
    out: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    replay: Replay | None = None,
    after_replay: Sequence[Section] = (),
) -> None:
    """Write a page with a link to each section that has parts.

    Args:
        replay: The data of the radar replay, which follows `sections`.
        after_replay: The sections that follow it.
    """
    environment = Environment(
        loader=PackageLoader("atmsim.reporting", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_template_cache(),
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        before_replay=[section for section in sections if section.parts],
        replay=replay,
        after_replay=[section for section in after_replay if section.parts],
        plotly=_plotly_script(),
        asset=_read_asset,
    )
    write_atomically(out, page.encode(errors="replace"))


def _template_cache() -> FileSystemBytecodeCache:
    """Compiling the templates takes longer than filling them in. Jinja notices when one changes."""
    folder = cache_folder("templates")
    folder.mkdir(exist_ok=True)
    return FileSystemBytecodeCache(str(folder))


def _plotly_script() -> Markup:
    """It is read by its path, because importing Plotly would cost more than writing the page."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Markup(Path(str(path)).read_text(encoding="utf-8"))


def _read_asset(name: str) -> Markup:
    path = files("atmsim.reporting") / "assets" / name
    return Markup(path.read_text(encoding="utf-8"))
