"""The worked example gives the figures of its page."""

import runpy
from pathlib import Path

import polars as pl

from phenotype_lib import Phenoloop
from phenotype_lib.cohort.split import split_of

ROOT = Path(__file__).parents[2]


def test_curated_drugs_raise_sensitivity_on_unseen_stays(workspace, public_data):
    example, folder = runpy.run_path(ROOT / "examples/eicu/diabetes.py"), public_data / "eicu_demo"
    loop = Phenoloop(workspace.root)
    report = example["run"](folder, loop)
    codes, curated = report["definitions"]
    assert (report["patients"], report["cases"], codes["true_positives"]) == (2211, 666, 131)

    added = set(loop.show("diabetes@draft")["codes"]) - set(loop.show("diabetes@1")["codes"])
    assert added and all(code.startswith("drug:") for code in added)
    labels = example["recorded_history"](folder)
    unseen = labels.filter(split_of(labels["patient_id"]) == "test", pl.col("label"))
    held_out = curated["held_out"]
    assert held_out["true_positives"] + held_out["false_negatives"] == unseen.height
    change = report["comparisons"][0]["held_out"]["difference"]
    assert change["sensitivity"]["lower"] > 0.1 and change["ppv"]["upper"] < 0

    page = (ROOT / "docs/walk-through-validation.md").read_text()
    assert example["line"]("diabetes@1", codes["held_out"]) in page
