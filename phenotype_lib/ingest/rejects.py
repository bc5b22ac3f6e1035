"""Rejected rows: their limit, their counts and their private file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, CodeError, system_name
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset
from phenotype_lib.ingest.options import Options
from phenotype_lib.ingest.reads import Reads
from phenotype_lib.ingest.validate import FILE, SHOWN, renamed
from phenotype_lib.tables import ROW, csv_text
from phenotype_lib.tables.writer import private_text, restored
from phenotype_lib.workspace.store import Store

_COLUMNS = ["file", ROW, "reason", *SHOWN]


def rejected_by_reason(reads: Reads) -> dict[str, int]:
    if not any(read.rejected for read in reads):
        return {}
    counts = reads.reasons.group_by("reason").agg(pl.col("rows").sum())
    return dict(counts.sort("rows", "reason", descending=[True, False]).rows())


def unreadable_by_system(reads: Reads) -> dict[int, Counter[str]]:
    """By file. Only for systems of which a code was read: in a broken row, any value may stand
    there."""
    counts: dict[int, Counter[str]] = {}
    if not any(read.rejected for read in reads):
        return counts
    local = reads.codes.filter(~pl.col("system").is_in(SYSTEMS)).drop_nulls("code")
    known = set(local.select("files", "system").explode("files").unique().rows())
    for file, text, rows in _faults(reads).select(FILE, "system", "rows").sort("system").rows():
        with suppress(CodeError):
            if (system := system_name(text or "")) in SYSTEMS or (file, system) in known:
                counts.setdefault(file, Counter())[system] += rows
    return counts


def _faults(reads: Reads) -> pl.DataFrame:
    return reads.reasons.filter(~pl.col("excused"))


def require_readable(reads: Reads, options: Options) -> None:
    """Each file on its own must stay within the limit."""
    if not any(read.rejected for read in reads):
        return
    unreadable = dict(_faults(reads).group_by(FILE).agg(pl.col("rows").sum()).rows())
    files: dict[Path, list[int]] = {}
    for id, read in reads.of.items():
        files.setdefault(read.input.rows.path, []).append(id)
    for path, ids in files.items():
        bad = sum(unreadable.get(id, 0) for id in ids)
        total = sum(reads.of[id].accepted + reads.of[id].rejected for id in ids)
        if bad / total > options.max_rejected:
            faults = _faults(reads).filter(pl.col(FILE).is_in(ids))
            raise PhenoloopError(
                f"{path.name} has {bad:,} unreadable row{'s' * (bad > 1)} of {total:,} "
                f"({bad / total:.1%}), over "
                f"the limit of {options.max_rejected * 100:g}%:\n{_listed(faults)}\n"
                f"Nothing was stored. {_advice(faults, options)}"
            )


def _listed(faults: pl.DataFrame) -> str:
    reasons = faults.group_by("reason").agg(
        pl.col("rows").sum(), pl.col("examples").explode().unique().sort().head(3)
    )
    return "\n".join(
        f"  {reason}: {rows:,} (row {', '.join(map(str, examples))}{', ...' * (rows > 3)})"
        for reason, rows, examples in reasons.sort("rows", "reason", descending=True).head(8).rows()
    )


def _advice(faults: pl.DataFrame, options: Options) -> str:
    # Such rows are all those of some codes, so to go on without them would lose whole diagnoses.
    systematic = {
        "damaged": "Export ids and codes as text, without passing them through a spreadsheet.",
        "other ICD version": "Check the column or mapping that gives the ICD version.",
    }
    advice = [
        text for start, text in systematic.items() if faults["reason"].str.starts_with(start).any()
    ]
    go_on = "" if advice else "; to go on without them, raise --max-rejected"
    if faults["reason"].str.contains("impossible date").any():
        advice.append("Write dates as YYYY-MM-DD, or give their format with --date-format.")
    see = (
        f"They are listed in {options.rejects}"
        if options.rejects
        else "List them with --rejects FILE"
    )
    return " ".join([*advice, f"{see}{go_on}."])


def write_rejects(store: Store, reads: Reads, path: Path, edits: pl.DataFrame) -> None:
    with private_text(path) as file:
        file.write(",".join(_COLUMNS) + "\n")
        for earlier, batch in reads.with_rejects():
            names = {s.file: reads.of[s.file].input.name for s in batch.shares if s.rejected}
            rows = store.scan(batch.rejects_path or []).select(
                pl.col(FILE).replace_strict(names), pl.col(ROW) + earlier, "reason", *SHOWN
            )
            file.write(csv_text(_edited(rows.collect(), edits), header=False))


def edit_rejects(revisions: Sequence[Dataset]) -> None:
    """Carries the last revision's deletions and merges into the lists that the loads wrote."""
    edits = revisions[-1].edits()
    listed = {each.manifest["load"]["rejects_file"] for each in revisions if edits.height}
    for path in map(Path, filter(None, listed)):
        if not _is_list(path):
            continue
        rows = pl.read_csv(path, infer_schema=False, glob=False).select(restored(pl.all()))
        if rows["patient_id"].is_in(edits["patient_id"].implode()).any():
            with private_text(draft := path.with_name(f".{path.name}.new")) as file:
                file.write(csv_text(_edited(rows, edits)))
            draft.replace(path)


def _is_list(path: Path) -> bool:
    """A path that the user named may since have been given to another file."""
    header = f"{','.join(_COLUMNS)}\n".encode()
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _edited(rows: pl.DataFrame, edits: pl.DataFrame) -> pl.DataFrame:
    """Of a deleted patient's row, only its place and reason stay."""
    stays = pl.col("patient_id").is_null() | renamed(edits).is_not_null()
    return rows.with_columns(pl.when(stays).then(pl.col(SHOWN)).name.keep()).with_columns(
        renamed(edits)
    )
