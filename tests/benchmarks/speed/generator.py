"""Seeded events in date order: about 100 a patient, over 12,000 codes with a long tail.

Patients differ in how much care they get. A visit has three events on average, and half of all
events repeat one of the patient's own few codes, as chronic care does.
"""

import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl

from phenotype_lib.core.codes import expand
from phenotype_lib.dataset.hashes import mix
from phenotype_lib.demo.conditions import DRUGS
from phenotype_lib.vocabulary.bundled import bundled_layer

VERSION = 1  # raise it when the events change, so that kept files are not used
SEED = 8
EVENTS_PER_PATIENT = 100
SYSTEM_SIZES = {"ICD9CM": 7000, "CPT4": 2500, "RxNorm": 2500}
FIRST_DAY, DAYS = date(2005, 1, 1), 3600
LAST_DAY = FIRST_DAY + timedelta(DAYS - 1)
HISTORY, LATEST = "1-history.csv", "2-latest.csv"
"""The two files. The latest holds the last 1% of the days."""
LATEST_DAYS = DAYS // 100
OWN_CODES = 8
CHUNK_EVENTS = 2_000_000
# The Psych cohort's codes are common enough to select a real share of the patients.
COMMON = ["ICD9CM:296.2?", "ICD9CM:296.3?", "ICD9CM:311", "ICD9CM:300.0?", "ICD9CM:780.52"]


def ranked_codes():
    """All codes, the commonest first."""
    random = np.random.default_rng(SEED)
    named = bundled_layer()["codes"].select(pl.col("code").unique().sort()).collect()["code"]
    diagnoses = named.filter(named.str.contains(r"^ICD9CM:[VE]?\d{2,3}(\.\d+)?$")).to_list()
    common = [*expand(COMMON, diagnoses).codes, *(f"RxNorm:{n}" for n in DRUGS.values())]
    pools = {
        "ICD9CM": diagnoses,
        "CPT4": [f"CPT4:{n}" for n in range(10_000, 100_000, 7)],
        "RxNorm": [f"RxNorm:{n}" for n in range(1000, 400_000, 13)],
    }
    rest = []
    for system, size in SYSTEM_SIZES.items():
        own = {code for code in common if code.startswith(system)}
        others = [code for code in pools[system] if code not in own]
        rest += random.choice(others, size - len(own), replace=False).tolist()
    random.shuffle(rest)
    head = common + rest[: 4 * len(common)]
    random.shuffle(head)
    return head + rest[4 * len(common) :]


def _lottery(weights, tickets):
    """A table in which a uniform draw picks each index in proportion to its weight."""
    edges = np.cumsum(weights) / np.sum(weights)
    return np.searchsorted(edges, (np.arange(tickets) + 0.5) / tickets).astype(np.uint32)


def chunks(events):
    """Frames of `patient_id, date, system, code`, each with the name of its file."""
    random = np.random.default_rng(SEED)
    patients = max(1, events // EVENTS_PER_PATIENT)
    ids = 10_000_000 + random.permutation(patients).astype(np.int64) * 7
    by_care = ids[_lottery(random.lognormal(0, 0.8, patients), patients * 10)]
    parts = pl.Series(ranked_codes()).str.splitn(":", 2).struct.rename_fields(["system", "code"])
    codes = parts.struct.unnest()
    by_rank = _lottery((np.arange(codes.height) + 8.0) ** -1.1, 1 << 20)
    step = max(1, CHUNK_EVENTS * DAYS // events)
    cut = DAYS - LATEST_DAYS
    for first in [*range(0, cut, step), *range(cut, DAYS, step)]:
        last = min(first + step, cut if first < cut else DAYS)
        size = events * last // DAYS - events * first // DAYS
        visit = np.cumsum(random.integers(0, 3, size, np.uint8) == 0, dtype=np.uint32)
        patient = by_care[random.integers(0, len(by_care), int(visit.max(initial=0)) + 1)][visit]
        slot = random.integers(0, 2 * OWN_CODES, size)
        own = mix((patient * 2 * OWN_CODES + slot).view(np.uint64)) >> np.uint64(44)
        ticket = np.where(slot < OWN_CODES, own, random.integers(0, 1 << 20, size, np.uint64))
        day = (first + np.arange(size) * (last - first) // max(size, 1)).astype("m8[D]")
        frame = pl.DataFrame({"patient_id": patient, "date": np.datetime64(FIRST_DAY) + day})
        yield (HISTORY if first < cut else LATEST), frame.hstack(codes[by_rank[ticket]])


def write_events(folder, events):
    """Fill a new folder with the two CSV files."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, frame in chunks(events):
        with (folder / name).open("ab") as file:
            frame.write_csv(file, include_header=not file.tell())
