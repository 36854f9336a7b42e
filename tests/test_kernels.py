"""The disk cache of compiled kernels."""

import importlib
import os
import pkgutil
import subprocess
import sys
import time
import types
from pathlib import Path

import numba
import pytest

from atmsim import compiled, kernel_cache

HELPERS = """
from collections import namedtuple
import numpy as np
from atmsim.api import kernel

SCALE = 2.0
OFFSET = 1.0
TABLE = np.array([5.0, 6.0])
Point = namedtuple("Point", "east north")

@kernel
def shifted(x):
    return x + 10.0
"""
PLUG_IN = """
import helpers
from helpers import SCALE, TABLE, Point, shifted
from atmsim.api import kernel

@kernel
def imported(x):
    return x * SCALE

@kernel
def attribute(x):
    return x + helpers.OFFSET

@kernel
def array(x):
    return x + TABLE[1]

@kernel
def caller(x):
    return -shifted(x)

@kernel
def field(point):
    return point.east

@kernel
def alone(x):
    return x / 4

kernels = (imported, attribute, array, caller, alone, field)
print(*[each(1.0) for each in kernels[:-1]], field(Point(east=3.0, north=4.0)))
print(*[each.__name__ for each in kernels if each.stats.cache_misses])
"""


def run(source):
    Path("script.py").write_text(source)
    environment = os.environ | {"ATMSIM_CACHE": "cache"}
    done = subprocess.run(
        [sys.executable, "-B", "script.py"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ATMSIM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def multiplier(factor):
    @compiled.kernel
    def multiply(x):
        return x * factor

    return multiply


def test_a_change_in_another_file_recompiles_just_the_kernels_that_use_it():
    Path("helpers.py").write_text(HELPERS)
    everything = "imported attribute array caller alone field"
    assert run(PLUG_IN) == ["2.0 2.0 7.0 -11.0 0.25 3.0", everything]
    assert run("# The lines move.\n" + PLUG_IN) == ["2.0 2.0 7.0 -11.0 0.25 3.0", ""]

    changed = HELPERS
    edits = {"2.0": "3.0", "= 1.0": "= 4.0", "6.0": "8.0", "10.0": "20.0", "east north": "north east"}  # fmt: skip
    for old, new in edits.items():
        changed = changed.replace(old, new)
    Path("helpers.py").write_text(changed)
    assert run(PLUG_IN) == ["3.0 5.0 9.0 -21.0 0.25 3.0", "imported attribute array caller field"]

    Path("helpers.py").write_text(changed.replace("Point = ", "from points import Point  # "))
    Path("points.py").write_text(changed)
    assert run(PLUG_IN) == ["3.0 5.0 9.0 -21.0 0.25 3.0", "field"]


def test_versions_of_a_kernel_from_different_processes_do_not_mix():
    source = """
from atmsim.api import kernel
def multiplier(factor):
    inner = kernel(lambda x: x * factor)
    return kernel(lambda x: inner(x))
print(*[multiplier(factor)(1) for factor in {}])
"""
    assert [run(source.format(each)) for each in ([2], [3], [2, 3])] == [["2"], ["3"], ["2 3"]]


def test_only_what_a_kernel_reads_from_a_module_is_in_its_fingerprint():
    def fingerprints(offset, east):
        helpers = types.ModuleType("helpers")
        helpers.inner = types.ModuleType("inner")
        helpers.inner.OFFSET = offset
        helpers.east = east
        source = """
def by_name(point):
    return point.east + helpers.inner.OFFSET
def by_alias(point):
    module = helpers.inner
    return module.OFFSET
"""
        names = {"helpers": helpers, "__name__": "script"}
        exec(source, names)
        return [kernel_cache.fingerprint(compiled.kernel(names[name])) for name in ("by_name", "by_alias")]  # fmt: skip

    assert fingerprints(1, east=2) == fingerprints(1, east=object())
    assert not set(fingerprints(1, east=2)) & set(fingerprints(3, east=2))


def test_a_subroutine_from_the_cache_serves_a_new_kernel():
    source = """
from atmsim.compiled import kernel, large_subroutine, subroutine
@subroutine
def half(x):
    return x / 2
@large_subroutine
def quarter(x):
    return half(half(x))
@kernel
def total(x):
    return quarter(x) + half(x)
print(total(8.0), len(quarter.stats.cache_hits))
"""
    assert run(source) == ["6.0 0"]
    assert run(source.replace("+ half", "- half")) == ["-2.0 1"]


def test_what_cannot_be_fingerprinted_runs_and_is_not_stored(cache):
    foreign = numba.njit(lambda x: x + 1)
    assert compiled.kernel(lambda x: foreign(x))(1) == 2
    assert not list(cache.glob("kernels/*"))


def test_a_value_changed_after_compiling_does_not_reach_the_cache(cache):
    inner = multiplier(2)
    assert inner(1) == 2
    inner.py_func.__closure__[0].cell_contents = 3
    assert compiled.kernel(lambda x: inner(x))(1) == 2
    assert len(list(cache.glob("kernels/*"))) == 1


def test_a_damaged_file_is_compiled_again_and_unused_files_are_deleted(cache):
    multiplier(5)(1)
    (used,) = cache.glob("kernels/*")
    used.write_bytes(used.read_bytes()[:100])
    assert multiplier(5)(1) == 5

    unused = cache / "kernels/unused.nbc"
    unused.touch()
    old_folder = cache / "kernels-0123456789abcdef"
    old_folder.mkdir()
    long_ago = time.time() - 40 * 86_400
    for path in (used, unused, old_folder):
        os.utime(path, (long_ago, long_ago))
    kernel_cache._delete_unused_kernels.cache_clear()
    assert (multiplier(5)(1), multiplier(6)(1)) == (5, 6)
    assert [path.exists() for path in (used, unused, old_folder)] == [True, False, False]


@pytest.mark.parametrize("package", ["atmsim", "atmsim_predictors"])
def test_every_built_in_kernel_can_be_cached(package):
    fingerprints = set()
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        source = Path(found.module_finder.find_spec(found.name).origin)
        if "@kernel" in source.read_text(encoding="utf-8"):
            values = vars(importlib.import_module(found.name)).values()
            kernels = [each for each in values if numba.extending.is_jitted(each)]
            fingerprints |= {kernel_cache.fingerprint(each) for each in kernels}
    assert len(fingerprints) >= 5
