"""The examples in the source's docstrings."""

import doctest
import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("phenotype_lib", "flows/phenotype_flows", "services/phenotype_services")
MODULES = sorted(
    ".".join(path.relative_to((ROOT / package).parent).with_suffix("").parts)
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
    if b">>>" in path.read_bytes()
)


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings_hold(name):
    module = importlib.import_module(name.removesuffix(".__init__"))
    failed, attempted = doctest.testmod(module, verbose=False)
    assert attempted and not failed
