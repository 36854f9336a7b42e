"""An MkDocs hook that keeps links to the repository's other files working in the built site.

A page may link to a file outside docs/, such as an example, and that link works in a clone. MkDocs
copies only docs/. So this hook adds each such file to the site, and points the link at the copy.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")


def on_files(files, config):
    """Add a copy of each file outside docs/ that a page links to."""
    for page in files.documentation_pages():
        for link in UPWARD_LINK.findall(page.content_string):
            target = _target(page, link)
            if _is_outside_docs(target) and _copy_name(target) not in files.src_uris:
                files.append(File.generated(config, _copy_name(target), abs_src_path=str(target)))
    return files


def on_page_markdown(markdown, page, **_):
    """Point the page's links at those copies."""

    def replace(match):
        target = _target(page.file, match[0])
        if not _is_outside_docs(target):
            return match[0]
        folder = Path(page.file.src_uri).parent
        return Path(os.path.relpath(_copy_name(target), folder)).as_posix()

    return UPWARD_LINK.sub(replace, markdown)


def _target(page, link):
    return (Path(page.abs_src_path).parent / link).resolve()


def _is_outside_docs(target):
    return target.is_file() and not target.is_relative_to(DOCS)


def _copy_name(target):
    # A browser shows a text file, where it would download a Python or YAML file.
    return f"repository/{target.relative_to(ROOT).as_posix()}.txt"
