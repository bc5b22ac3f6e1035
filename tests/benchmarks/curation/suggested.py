"""Writes a cohort of NHDS's stays and CCS's lists, for `evaluate --methods suggested`.

python -m tests.benchmarks.curation.suggested FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import polars as pl

from tests.benchmarks.curation import sites
from tests.conftest import PUBLIC_DATA
from tests.support import corpora


def write(folder):
    """Diagnoses alone, balanced on discharge to long-term care."""
    status = pl.col("dc_status")
    label = pl.when(status != "not_stated").then((status == "long_term").cast(int))
    stays = corpora.nhds(PUBLIC_DATA, label).balanced()
    replace(stays, name="stays", events=stays.events.filter(system="ICD9CM")).write(folder, 11)
    rows = [(f"CCS {n}", c) for n, codes in sites.ccs("ICD9CM").items() for c in sorted(codes)]
    pl.DataFrame(rows, ["concept", "code"], orient="row").write_csv(folder / "truth.csv")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
