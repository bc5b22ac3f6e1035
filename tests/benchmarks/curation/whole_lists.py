"""Measures questions on families: whole lists on NHDS, and diagnoses with drugs on eICU.

python -m tests.benchmarks.curation.whole_lists [SET...] [--restarts 3]

`elixhauser` and `other_icu` chose the constants of `offers`. `ccs` and `icu` did not.
"""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import click
import numpy as np
import polars as pl

from phenotype_lib.code_similarity.for_curation import load_for_curation
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.codes import canonical, expand, parse_entry
from phenotype_lib.curation.simulate import simulate
from phenotype_lib.curation.truth import TrueConcept
from phenotype_services.cli.common import table
from tests.benchmarks.curation.icu_conditions import CONDITIONS, Condition
from tests.benchmarks.curation.sets import Sets
from tests.conftest import PUBLIC_DATA

QUESTIONS = {"elixhauser": 20, "ccs": 20, "ccs_all": 20, "other_icu": 15, "icu": 15}
FIGURES = ["code_recall", "code_precision", "concept_recall", "family_questions", "asked"]
ENOUGH = 0.85
EICU_MAPPING = Path(__file__).parents[3] / "examples" / "eicu" / "mapping.yaml"

# Model-labelled, for tuning: none is among the ten that are reported.
OTHER_CONDITIONS = {
    "gastrointestinal bleeding": Condition(
        "578* 456.0",
        "K92.0 K92.1 K92.2 I85.01",
        "pantoprazole protonix esomeprazole nexium octreotide",
    ),
    "sepsis": Condition(
        "038* 995.91 995.92",
        "A40* A41* R65.2*",
        "vancomycin vancocin piperacillin zosyn cefepime maxipime meropenem merrem",
    ),
    "hypertension": Condition(
        "401* 405*",
        "I10 I15* I16*",
        "lisinopril prinivil zestril amlodipine norvasc hydralazine apresoline labetalol trandate "
        "nicardipine cardene losartan cozaar clonidine catapres",
    ),
    "venous thromboembolism": Condition(
        "415.1* 453*", "I26* I82*", "warfarin coumadin enoxaparin lovenox rivaroxaban apixaban"
    ),
    "alcohol withdrawal": Condition(
        "291* 303*", "F10.2*", "thiamine folic chlordiazepoxide librium lorazepam ativan"
    ),
    "pain": Condition(
        "338*",
        "G89*",
        "morphine hydromorphone dilaudid fentanyl sublimaze oxycodone percocet hydrocodone norco",
    ),
}


class WholeLists(Sets):
    """Each list starts from one of its three commonest diagnoses."""

    @cached_property
    def elixhauser(self):
        rows = pl.read_csv(PUBLIC_DATA / "concepts_comorbidity" / "ELIXHAUSER_QUAN.csv")
        lists = {
            name.lower(): [parse_entry(f"ICD9CM:{prefix}*") for prefix in prefixes.split("|")]
            for name, prefixes in rows.select("category", "icd9_codes").iter_rows()
        }
        return self._stays, _truth(self._stays, lists)

    @cached_property
    def ccs_all(self):
        """The diagnosis categories of which five codes or more are common here."""
        path = PUBLIC_DATA / "concepts_ccs" / "dxref_2015.csv.gz"
        rows = pl.read_csv(path, has_header=False, skip_rows=3, infer_schema=False)
        lists = {}
        for code, category in rows.select(pl.nth(0, 2).str.strip_chars("' ")).iter_rows():
            lists.setdefault(category, []).append(canonical("ICD9CM", code))
        return self._stays, _truth(self._stays, lists, fewest=5)

    @cached_property
    def ccs(self):
        """The 20 commonest of those."""
        data, truth = self.ccs_all
        return data, sorted(truth, key=lambda t: -data.holds(t.columns).sum())[:20]

    @cached_property
    def icu(self):
        return self._eicu, _truth(self._eicu, _with_orders(self._eicu, CONDITIONS))

    @cached_property
    def other_icu(self):
        return self._eicu, _truth(self._eicu, _with_orders(self._eicu, OTHER_CONDITIONS))

    @cached_property
    def _stays(self):
        _ = self._long_stays
        return replace(self._loaded("stays"), labels=None)

    @cached_property
    def _eicu(self):
        self.product.ingest(PUBLIC_DATA / "eicu_demo", name="eicu", mapping=EICU_MAPPING)
        (spec := self.folder / "eicu.yaml").write_text("name: eicu\ndataset: eicu\n")
        self.product.build(spec)
        return self._loaded("eicu")

    def _loaded(self, name):
        return load_for_curation(self.workspace, open_cohort(self.workspace, name))


def _with_orders(data, conditions):
    orders = [code for code in data.codes if code.startswith("drug:")]
    return {
        name: [f"ICD9CM:{entry}" for entry in listed.icd9.split()]
        + [f"ICD10CM:{entry}" for entry in listed.icd10.split()]
        + [o for o in orders if re.search(rf"(?i)\b({'|'.join(listed.drugs.split())})", o)]
        for name, listed in conditions.items()
    }


def _truth(data, lists, fewest=1):
    truth, known = [], sorted(data.codes)
    for name, entries in lists.items():
        codes = {*expand(entries, known).codes, *(entry for entry in entries if "*" not in entry)}
        columns = np.array(data.columns_of(sorted(codes)), int)
        columns = columns[np.argsort(-data.patients_per_code[columns], kind="stable")]
        columns = columns[data.patients_per_code[columns] > 0].tolist()
        seeds = [c for c in columns if data.codes[c].startswith("ICD")][:3]
        if seeds and data.proposable[columns].sum() >= fewest:
            truth.append(TrueConcept(name, tuple(columns), tuple(seeds), codes=frozenset(codes)))
    return truth


def recalls(data, truth, simulation):
    """The share of each list's patients that was found, as a mean over the restarts."""
    found = [
        [data.holds(run.concepts[true.name].rule.columns).sum() for true in truth]
        for run in simulation.runs
    ]
    return np.mean(found, axis=0) / [data.holds(true.columns).sum() for true in truth]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(QUESTIONS)))
@click.option("--restarts", default=3)
def main(names, restarts):
    sets, rows = WholeLists(), []
    for name in names or ["ccs", "icu"]:
        data, truth = getattr(sets, name)
        done = simulate(data, truth, proposals=QUESTIONS[name], restarts=restarts, families=True)
        reached = int((recalls(data, truth, done) >= ENOUGH).sum())
        rows.append([name, len(truth), *map(done.summary()[0].get, FIGURES), reached])
    click.echo(table(["set", "lists", *FIGURES, f"lists at {ENOUGH}"], rows))


if __name__ == "__main__":
    main()
