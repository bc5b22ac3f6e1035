"""Sites drawn from NHDS's adults, in ICD-9 or carried into ICD-10, and published code lists."""

from functools import cache

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.loading import absent_codes, described
from phenotype_lib.core.codes import canonical, expand, parse_entry
from phenotype_lib.curation.truth import TrueConcept
from phenotype_lib.vocabulary import Vocabulary
from tests.conftest import PUBLIC_DATA
from tests.support import corpora

VOCABULARY = Vocabulary(None, [], None)


@cache
def stays(system):
    """Stays × diagnosis codes, and the codes. In ICD-10, each has become its first GEM target."""
    events = corpora.nhds(PUBLIC_DATA).events.filter(system="ICD9CM")
    code = events["code"].replace({c: canonical("ICD9CM", c) for c in events["code"].unique()})
    if system == "ICD10CM":
        code = code.replace_strict(_forwards(), default=None)
    pairs = events.select("patient_id", code=code).drop_nulls().unique()
    cells = tuple(column.rank("dense").to_numpy().astype(np.int32) - 1 for column in pairs)
    return sparse.csr_array((np.ones(len(pairs), np.int32), cells)), sorted({*pairs["code"]})


def site(system, size, seed=0):
    """Its data, of which three fifths are training patients; and the other stays, by its codes."""
    counts, codes = stays(system)
    order = np.random.default_rng(seed).permutation(counts.shape[0])
    here = counts[order[:size]].tocsc()
    seen = np.flatnonzero(np.diff(here.indptr))
    own = [codes[column] for column in seen]
    absent = absent_codes(VOCABULARY, own)
    data = described(VOCABULARY, counts=here[:, seen], codes=own, absent=absent)
    data.split[:] = np.resize([0, 0, 0, 1, 2], size)
    known = np.array([(n, data.columns[c]) for n, c in enumerate(codes) if c in data.columns]).T
    moved = sparse.csr_array((np.ones(known.shape[1]), tuple(known)), (len(codes), len(data.codes)))
    return data, (counts[order[size:]] @ moved).tocsc()


def commonest(data, elsewhere, lists, most, *, titled):
    """The lists that have five codes in use and most patients. Each starts from its commonest."""
    truth, in_use = [], np.diff(elsewhere.indptr) > 0
    for name, codes in lists.items():
        columns = np.array(data.columns_of(sorted(codes)), int)
        if in_use[columns].sum() >= 5:
            seed = columns[np.argmax(data.patients_per_code[columns])]
            truth.append((patients(elsewhere, columns), name, columns.tolist(), int(seed)))
    return [
        TrueConcept(name if titled else f"#{n}", tuple(columns), (seed,))
        for n, (_, name, columns, seed) in enumerate(sorted(truth, reverse=True)[:most])
        if data.patients_per_code[seed]
    ]


def patients(counts, columns):
    return np.count_nonzero(np.bincount(counts[:, list(columns)].indices))


@cache
def quan(system):
    """Quan's Elixhauser and Charlson lists."""
    files = ["ELIXHAUSER_QUAN.csv", "CHARLSON_QUAN.csv"]
    rows = pl.concat(pl.read_csv(PUBLIC_DATA / "concepts_comorbidity" / f) for f in files)
    column, known = {"ICD9CM": "icd9_codes", "ICD10CM": "icd10_codes"}[system], _known(system)
    return {
        name.lower(): expand([parse_entry(f"{system}:{p}*") for p in found.split("|")], known).codes
        for name, found in rows.select("category", column).iter_rows()
        if name != "Age"
    }


@cache
def chronic(system):
    """CMS's chronic conditions. They are in ICD-10, so an ICD-9 code goes by its GEM target."""
    path = PUBLIC_DATA / "concepts_ccw" / "cms_chronic_conditions_hierarchy.csv.gz"
    rows = pl.read_csv(path, infer_schema=False)
    rows = rows.filter(code_system="ICD-10-CM", inclusion_type="Include")
    lists = _lists("ICD10CM", rows.select("code", "condition"))
    if system == "ICD10CM":
        return lists
    return {name: {a for a, b in _forwards().items() if b in new} for name, new in lists.items()}


@cache
def ccs(system):
    """AHRQ's CCS for ICD-9, and CCSR for ICD-10."""
    folder = PUBLIC_DATA / "concepts_ccs"
    if system == "ICD10CM":
        rows = pl.read_csv(folder / "CCSR_DX_mapping.csv.gz", infer_schema=False)
        return _lists(system, rows.select("code", "CCSR_category_code"))
    rows = pl.read_csv(folder / "dxref_2015.csv.gz", has_header=False, skip_rows=3)
    rows = rows.select(pl.nth(0, 1).str.strip_chars("' "))
    return _lists(system, rows.filter(pl.nth(1) != "259"))  # the unclassified


def _lists(system, rows):
    lists, known = {}, {c.partition(":")[2].replace(".", ""): c for c in _known(system)}
    for code, name in rows.iter_rows():
        if code in known:
            lists.setdefault(name, set()).add(known[code])
    return lists


@cache
def _known(system):
    return VOCABULARY.codes([system])


@cache
def _forwards():
    path = PUBLIC_DATA / "vocab_icd" / "2018_I9gem.txt.gz"
    lines = pl.read_csv(path, has_header=False).to_series().str.extract_all(r"\S+")
    return {
        canonical("ICD9CM", old): canonical("ICD10CM", new)
        for old, new, _ in reversed(lines.to_list())
        if new != "NoDx"
    }
