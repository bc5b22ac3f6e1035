"""Times the library's commands on AHRQ's CCSR: 87,000 ICD-10-CM codes in some 500 concepts.

    python -m tests.benchmarks.library_speed

The small library is every tenth concept, so the two columns show how the time grows.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from phenotype_services.cli.common import table
from tests.conftest import PUBLIC_DATA


def seconds(folder, workspace, line):
    command = [sys.executable, "-m", "phenotype_services.cli.main", "--workspace", workspace]
    start = time.perf_counter()
    subprocess.run(
        [*command, "library", *line.split()], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


def timings(rows):
    name = rows["concept"][0]
    lines = ["import concepts.csv", "approve --all", "list", f"show {name}", "publish site"]
    lines += [f"export {name} --format {format} --out out" for format in ("fhir", "sql")]
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(Path(folder) / "concepts.csv")
        seconds(folder, "ours", "list")  # makes the database
        found = {line: seconds(folder, "ours", line) for line in lines}
        return found | {"import site": seconds(folder, "theirs", "import site")}


def main():
    path = PUBLIC_DATA / "concepts_ccs" / "CCSR_DX_mapping.csv.gz"
    rows = pl.read_csv(path, infer_schema=False).drop_nulls()
    rows = rows.select(concept="CCSR_category_code", system="vocabulary_id", code="code")
    tenth = rows["concept"].unique(maintain_order=True).gather_every(10)
    libraries = [rows.filter(pl.col("concept").is_in(tenth.implode())), rows]
    small, large = map(timings, libraries)
    sizes = [f"{each['concept'].n_unique()} concepts, {len(each):,} codes" for each in libraries]
    print(table(["seconds", *sizes], [(line, small[line], large[line]) for line in small]))


if __name__ == "__main__":
    main()
