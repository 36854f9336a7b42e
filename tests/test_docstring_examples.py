"""The examples in the source's docstrings run, and give what they show."""

import doctest
from importlib import import_module
from importlib.util import find_spec

import pytest

from conftest import ROOT


def modules_with_examples():
    for root in (ROOT / "simulator", ROOT / "predictors"):
        for file in sorted(root.rglob("*.py")):
            source = file.read_text(encoding="utf-8")
            if ">>> " in source and ("import torch" not in source or find_spec("torch")):
                parts = file.relative_to(root).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_examples(name):
    results = doctest.testmod(import_module(name))
    assert results.attempted > 0
    assert results.failed == 0
