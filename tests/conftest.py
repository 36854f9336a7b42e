import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Or parallel tests spin for each other's cores.

import shutil
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import atmsim
import real_data
from airspaces import save
from atmsim.cli import app
from browsing import watched_page

ROOT = Path(__file__).parents[1]
os.environ.setdefault("ATMSIM_CACHE", str(ROOT / ".cache"))  # Not the user's own.


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def day(tmp_path_factory):
    """The main job: a whole east-flow day with its default predictors."""
    return atmsim.run(ROOT / "scenarios/eastflow.yaml", out=tmp_path_factory.mktemp("day"))


@pytest.fixture
def fly(tmp_path):
    """Run a bundled scenario or a dictionary, with no predictors unless they are given."""
    numbers = count()

    def fly(scenario, overrides=None, **options):
        source = save(tmp_path, scenario) if isinstance(scenario, dict) else scenario
        options = {
            "predictors": "none",
            "report": False,
            "out": tmp_path / f"out{next(numbers)}",
        } | options
        return atmsim.run(source, overrides=overrides, **options)

    return fly


@pytest.fixture
def load(tmp_path):
    """Import files, or a data frame, into a new folder."""
    numbers = count()

    def load(source, **options):
        if isinstance(source, pl.DataFrame):
            frame, source = source, tmp_path / f"frame{next(numbers)}.parquet"
            frame.write_parquet(source)
        return atmsim.import_traffic(source, out=tmp_path / f"import{next(numbers)}", **options)

    return load


@pytest.fixture(scope="session")
def real():
    """From a recording's name to its path."""
    if not real_data.folder():
        pytest.skip(real_data.ABSENT)
    return real_data.path


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr("atmsim.cli.progress.LOG_PERIOD_S", 3600)  # However slow the machine is.

    def command(*arguments):
        return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)

    return command


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium to test the report in a browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on any console error, and on any request."""
    with watched_page(browser) as page:

        def visit(path):
            page.goto(Path(path).absolute().as_uri())
            page.wait_for_selector("body[data-figures=drawn]", timeout=90_000)
            return page

        yield visit
