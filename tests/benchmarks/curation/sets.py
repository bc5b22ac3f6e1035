"""Cohorts with true concepts. TUNING sets chose the proposer's weights; HELD_OUT ones did not."""

import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from phenotype_lib import Phenoloop
from phenotype_lib.code_similarity.loading import load_curation_data
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.codes import canonical, expand, parse_entry
from phenotype_lib.curation.truth import TrueConcept, read_truth
from phenotype_lib.demo import conditions
from phenotype_lib.demo.generate import write_demo
from phenotype_lib.workspace import Workspace
from tests.benchmarks import word_concepts
from tests.conftest import PUBLIC_DATA
from tests.support import corpora

TUNING = ("nhds", "comorbidities", "treated", "unnamed", "scrambled", "papers", "everyday")
TUNING += ("few", "shuffled", "catalogued")
HELD_OUT = ("demo", "ccs", "ccs_procedures", "ccs_unnamed", "ccs_scrambled", "clothing")

# Model-labelled: conditions with the procedures that treat them, as ICD9CM and ICD9Proc entries.
TREATED = {
    "end-stage renal disease": ("585.6 V45.11 403.91 403.01 996.73 996.68", "39.95 54.98 38.95"),
    "respiratory failure": ("518.81 518.82 518.84 518.5 799.1 V46.11", "96.7* 96.04 93.90 31.1"),
    "coronary disease": ("410* 411* 412 413* 414* V45.81 V45.82", "00.66 36.0* 36.1*"),
    "gallstones": ("574* 575.0 575.1*", "51.2* 51.88 87.53"),
    "hip fracture": ("820* 733.14 V54.13", "79.35 79.15 81.52 78.55"),
    "caesarean delivery": ("654.2* 669.7*", "74*"),
    "blood loss": ("285.1 280.0 998.11 459.0", "99.04 99.03"),
    "tube feeding": ("V44.1 V55.1 536.4*", "43.11 43.19 96.6"),
    "pacemaker": ("V45.0* V53.3* 996.01 996.04", "37.7* 37.8* 37.94 00.5*"),
    "joint replacement": ("V43.6* V54.81 996.4* 996.66 996.77", "81.51 81.52 81.54 00.7* 00.8*"),
}


class Sets:
    """Each attribute is a cohort's data and its truth, built when first asked for."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self.workspace = Workspace(self.folder / "workspace")
        self.product = Phenoloop(self.workspace.root)

    @cached_property
    def nhds(self):
        source = PUBLIC_DATA / "nhds2010" / "benchmark"
        self.product.ingest(source / "events.csv", name="nhds")
        data = self._built(source / "cohort.yaml", "nhds")
        return data, read_truth(source / "truth.csv", data)

    @cached_property
    def comorbidities(self):
        """All of Quan's Elixhauser and Charlson lists, started from any code."""
        files = ["ELIXHAUSER_QUAN.csv", "CHARLSON_QUAN.csv"]
        rows = pl.concat(pl.read_csv(PUBLIC_DATA / "concepts_comorbidity" / f) for f in files)
        lists = {
            name: [parse_entry(f"ICD9CM:{prefix}*") for prefix in prefixes.split("|")]
            for name, prefixes in rows.select("category", "icd9_codes").iter_rows()
            if name != "Age"
        }
        data = self.nhds[0]
        return data, _truth(data, {n.lower(): e for n, e in lists.items()}, seeds=8)

    @cached_property
    def treated(self):
        lists = {
            name: [f"ICD9CM:{c}" for c in diagnoses.split()]
            + [f"ICD9Proc:{c}" for c in done.split()]
            for name, (diagnoses, done) in TREATED.items()
        }
        return self.nhds[0], _truth(self.nhds[0], lists)

    @cached_property
    def unnamed(self):
        return _unnamed(*self.nhds)

    @cached_property
    def scrambled(self):
        return _scrambled(*self.nhds)

    @cached_property
    def few(self):
        """600 stays: too few to show which codes go together."""
        data = self.nhds[0]
        rows = np.sort(np.random.default_rng(0).choice(data.size, 600, replace=False))
        few = replace(data, counts=data.counts[rows], split=data.split[rows], labels=None)
        lists = {t.name: [data.codes[c] for c in t.columns] for t in self.nhds[1]}
        return few, _truth(few, lists, fewest=5)

    @cached_property
    def shuffled(self):
        """Each code is given to random patients, so only the vocabulary says anything."""
        (data, truth), random = self.nhds, np.random.default_rng(0)
        counts = data.counts.copy()
        drawn = [random.choice(data.size, n, replace=False) for n in data.patients_per_code]
        counts.indices[:] = np.concatenate([np.sort(patients) for patients in drawn])
        return replace(data, counts=counts), truth

    @cached_property
    def catalogued(self):
        """Local codes with names and parents from a plain table, and no order."""
        data, truth = self.few
        local = dict(zip(data.codes, _scrambled(data, truth)[0].codes, strict=True))
        names = {local[code]: data.names[code] for code in local if code in data.names}
        parents = {local[code]: f"local:{code.partition('.')[0]}" for code in local}
        return replace(
            data, codes=list(local.values()), names=names, parents=parents, counterparts={}
        ), truth

    @cached_property
    def papers(self):
        cited = corpora.cora(PUBLIC_DATA).labelled((pl.col("label") > 1).cast(int))
        return self._words(cited, word_concepts.PAPERS)

    @cached_property
    def everyday(self):
        """The demo's generator with another seed, and none of the demo's seven concepts."""
        data = self._demo(seed=1)[0]
        others = [*conditions.EVERYDAY, *(condition for _, condition in conditions.LOOK_ALIKES)]
        lists = {f"#{n}": [e for kind in c.codes for e in kind] for n, c in enumerate(others)}
        return data, _truth(data, lists)

    @cached_property
    def demo(self):
        return self._demo(seed=0)

    @cached_property
    def ccs(self):
        """The 20 commonest CCS diagnosis categories with five codes or more; the outcome is a stay
        of over a week."""
        return self._ccs("dxref_2015.csv.gz", "ICD9CM", label_column=2, skip_rows=3)

    @cached_property
    def ccs_procedures(self):
        return self._ccs("ccs_multi_pr_tool_2014.csv.gz", "ICD9Proc", label_column=4, skip_rows=1)

    @cached_property
    def ccs_unnamed(self):
        return _unnamed(*self.ccs)

    @cached_property
    def ccs_scrambled(self):
        return _scrambled(*self.ccs)

    @cached_property
    def clothing(self):
        reviews = corpora.good_or_bad(corpora.clothing(PUBLIC_DATA))
        return self._words(reviews, word_concepts.CLOTHING)

    @cached_property
    def _long_stays(self):
        stays = corpora.nhds(PUBLIC_DATA, (pl.col("care_days").cast(int) > 7).cast(int))
        return self._corpus(replace(stays.balanced(), name="stays"))

    def _ccs(self, file, system, label_column, skip_rows):
        path = PUBLIC_DATA / "concepts_ccs" / file
        rows = pl.read_csv(path, has_header=False, skip_rows=skip_rows, infer_schema=False)
        name = pl.nth(label_column).str.strip_chars("' ").str.replace(r" *\[.*", "")
        lists = {}
        for code, category in rows.select(pl.nth(0).str.strip_chars("' "), name).iter_rows():
            lists.setdefault(category, []).append(canonical(system, code))
        data = self._long_stays
        truth = _truth(data, lists, fewest=5)
        return data, sorted(truth, key=lambda t: -data.holds(t.columns).sum())[:20]

    def _demo(self, seed):
        folder = self.folder / f"demo{seed}"
        write_demo(folder, seed=seed)
        self.product.ingest(folder / "events.csv", name="psych")
        self.product.add_vocabulary(folder / "drugs.csv", name="drugs")
        data = self._built(folder / "cohort.yaml", "psych")
        return data, read_truth(folder / "concepts.csv", data)

    def _words(self, corpus, concepts):
        data = self._corpus(corpus)
        truth = []
        for name, words in concepts.items():
            columns = data.columns_of([f"word:{word}" for word in words.split()])
            truth.append(TrueConcept(name, tuple(columns), tuple(columns[:3])))
        return data, truth

    def _corpus(self, corpus):
        cohort = corpus.build(self.workspace, self.folder / corpus.name, min_patients=11)
        return load_curation_data(self.workspace, cohort)

    def _built(self, spec, name):
        self.product.build(spec)
        return load_curation_data(self.workspace, open_cohort(self.workspace, name))


def _truth(data, lists, seeds=3, fewest=3):
    """Lists with enough codes that could be proposed. The commonest are their seeds."""
    present = [code for code, n in zip(data.codes, data.patients_per_code, strict=True) if n]
    truth = []
    for name, entries in lists.items():
        columns = data.columns_of(expand(entries, present).codes)
        common = sorted(columns, key=lambda column: -data.patients_per_code[column])
        common = [column for column in common if data.proposable[column]]
        if len(common) >= fewest:
            truth.append(TrueConcept(name, tuple(columns), tuple(common[:seeds])))
    return truth


def _unnamed(data, truth):
    """Like CPT: numbered in order, with no names and no hierarchy."""
    return replace(data, names={}, parents={}, counterparts={}), truth


def _scrambled(data, truth):
    """Local codes of which nothing is known but their patients."""
    numbers = np.random.default_rng(0).choice(10**5, len(data.codes), replace=False)
    return replace(_unnamed(data, truth)[0], codes=[f"local:{n}" for n in numbers]), truth
