"""Validates diabetes codes on eICU, curates the drugs in, and validates again.

python examples/eicu/diabetes.py EICU_FOLDER NEW_WORKSPACE
"""

import re
import sys
from pathlib import Path
from typing import Any

import polars as pl

from phenotype_lib import Phenoloop

HERE = Path(__file__).parent
QUESTIONS = 40
# It stands in for a clinician, and is model-labelled.
LOWERS_GLUCOSE = re.compile(
    "insulin|lantus|levemir|humalog|novolog|humulin|novolin|metformin|glipizide|glyburide", re.I
)


def recorded_history(folder: Path) -> pl.DataFrame:
    """`patient_id` and `label` of the stays for which any past history was entered."""
    history = pl.read_csv(next(folder.glob("past[hH]istory.csv*")), infer_schema=False)
    diabetes = pl.col("pasthistorypath").str.contains("Insulin Dependent Diabetes")
    return history.group_by(patient_id="patientunitstayid").agg(label=diabetes.any())


def curate(loop: Phenoloop) -> None:
    """Accept the drugs that lower glucose, by family where one is offered, and reject the rest."""
    session = loop.curate("stays", versions=["diabetes@1"], missed=True)
    view: Any = session.view()
    for _ in range(QUESTIONS):
        if not (proposal := view["proposal"]):
            break
        is_drug = (proposal["code"] or "").startswith("drug:")
        belongs = is_drug and LOWERS_GLUCOSE.search(proposal["code"])
        family = proposal["family"]
        about = family if belongs and family and family["offered"] else proposal
        view = session.decide({"action": "accept" if belongs else "reject", **about["subject"]})
    session.save()


def run(folder: Path, loop: Phenoloop) -> Any:
    loop.ingest(folder, name="eicu", mapping=HERE / "mapping.yaml")
    loop.build(HERE / "cohort.yaml")
    loop.import_concepts(HERE / "concepts.csv")
    loop.approve("diabetes")
    reference = recorded_history(folder)
    loop.validate("diabetes@1", reference=reference, cohort="stays")
    curate(loop)
    return loop.validate("diabetes@1", "diabetes@draft", reference=reference, cohort="stays")


def line(title: str, measures: Any) -> str:
    figure = "{} {estimate:.2f} ({lower:.2f} to {upper:.2f})"
    keys = ("sensitivity", "specificity", "ppv", "npv")
    return f"{title:16}" + "  ".join(figure.format(key, **measures[key]) for key in keys)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    report = run(Path(sys.argv[1]), Phenoloop(sys.argv[2]))
    print("On the held-out stays:")
    for each in report["definitions"]:
        print(line(each["ref"], each["held_out"]))
    print(line("difference", report["comparisons"][0]["held_out"]["difference"]))
