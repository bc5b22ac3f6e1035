"""Built cohorts for tests: from a hand-written table, or from a generated hospital."""

import datetime

import numpy as np
import polars as pl
import yaml

from phenotype_lib.cohort import build
from phenotype_lib.cohort.export import count_tables
from tests.support.events import make_dataset, table

# The generated hospital's conditions. A patient who has one gets its codes, and the first two
# raise the risk of the outcome.
CONDITIONS = {
    "anxiety": ["ICD9CM:300.00", "ICD9CM:300.02", "ICD9CM:300.01", "RxNorm:6470"],
    "insomnia": ["ICD9CM:780.52", "ICD9CM:307.42", "RxNorm:39993"],
    "diabetes": ["ICD9CM:250.00", "ICD9CM:250.02", "RxNorm:6809"],
}
NOISE = [f"ICD9CM:{code}" for code in ("401.9", "272.4", "530.81", "724.2", "465.9", "V70.0")]
INDEX_CODE, OUTCOME_CODE = "RxNorm:36437", "RxNorm:51272"
PSYCH = {
    "index": {"first": [INDEX_CODE]},
    "features": {"days": [-365, -1], "min_patients": 2},
    "outcome": {"codes": [OUTCOME_CODE], "days": [1, 365]},
}


def write_spec(folder, text="", *, name="psych", dataset="hospital", **keys):
    """A cohort file from YAML text, keyword arguments or both."""
    spec = {"name": name, "dataset": dataset} | (yaml.safe_load(text) or {}) | keys
    path = folder / "cohort.yaml"
    path.write_text(yaml.safe_dump(spec))
    return path


def make_cohort(workspace, text="", *, labels=None, as_of=None, **keys):
    """Build on the dataset `hospital`. `labels` is a table of patient_id | label."""
    with workspace.scratch() as folder:
        if labels is not None:
            table(labels).write_csv(folder / "labels.csv")
            keys["outcome"] = {"table": "labels.csv", "column": "label"}
        return build(workspace, write_spec(folder, text, **keys), as_of=as_of)


def hospital_tables(patients=400, seed=0):
    """`events` and `patients` for `make_dataset`, from 2010 to 2014."""
    random = np.random.default_rng(seed)
    start, rows = datetime.date(2010, 1, 1), []
    for patient in range(patients):
        index = int(random.integers(400, 1400))
        has = random.random(len(CONDITIONS)) < 0.35
        days = [(0, NOISE[0]), (1825, NOISE[0]), (index, INDEX_CODE)]
        for codes in [*(c for c, h in zip(CONDITIONS.values(), has, strict=True) if h), NOISE]:
            for code in random.choice(codes, random.integers(1, 6)):
                days.append((index - int(random.integers(1, 366)), code))
        if random.random() < 0.08 + 0.45 * has[0] + 0.3 * has[1]:
            days.append((index + int(random.integers(1, 366)), OUTCOME_CODE))
        rows += [(f"p{patient}", str(start + datetime.timedelta(d)), str(c)) for d, c in days]
    people = {
        "patient_id": [f"p{patient}" for patient in range(patients)],
        "birth_date": [f"{year}-06-15" for year in random.integers(1930, 1992, patients)],
        "sex": random.choice(["F", "M"], patients),
    }
    events = pl.DataFrame(rows, schema=["patient_id", "date", "code"], orient="row")
    return {"events": events, "patients": pl.DataFrame(people)}


def hospital_cohort(workspace, patients=400, seed=0, shards=2, **keys):
    """The dataset `hospital` and its cohort `psych`. `keys` replace those of `PSYCH`."""
    make_dataset(workspace, **hospital_tables(patients, seed), shards=shards)
    return make_cohort(workspace, **PSYCH | keys)


def contents(cohort):
    """From each patient id to its index date, label and counts."""
    counts = {patient_id: {} for patient_id in cohort.patients()["patient_id"]}
    for patient_id, code, count in pl.concat(count_tables(cohort)).iter_rows():
        assert code not in counts[patient_id]
        counts[patient_id][code] = count
    rows = cohort.patients().select("patient_id", "index_date", "label").rows()
    assert len(rows) == len(counts) == cohort.size == cohort.attrition[-1]["patients"]
    return {patient_id: (index, label, counts[patient_id]) for patient_id, index, label in rows}
