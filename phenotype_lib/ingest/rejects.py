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
from phenotype_lib.ingest.read_inputs import Read
from phenotype_lib.ingest.validate import SHOWN, renamed
from phenotype_lib.tables import ROW, csv_text
from phenotype_lib.tables.writer import private_text, restored
from phenotype_lib.workspace.store import Store

_COLUMNS = ["file", ROW, "reason", *SHOWN]


def reasons_of(read: Read) -> pl.DataFrame:
    """`reason, excused, system, rows, examples`, with the file's own row numbers."""
    return pl.concat(
        batch.reasons.with_columns(pl.col("examples") + first) for first, batch in read.numbered()
    )


def rejected_by_reason(reads: Sequence[Read]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for read in (read for read in reads if read.rejected):
        for reason, rows in reasons_of(read).select("reason", "rows").iter_rows():
            counts[reason] += rows
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def unreadable_by_system(read: Read) -> dict[str, int]:
    """Only for systems of which a code was read: in a broken row, any value may stand there."""
    if not read.rejected:
        return {}
    known = set(SYSTEMS).union(read.codes.drop_nulls("code")["system"].unique())
    counts: Counter[str] = Counter()
    faults = reasons_of(read).filter(~pl.col("excused"))
    for system, rows in faults.select("system", "rows").iter_rows():
        with suppress(CodeError):
            counts[system_name(system or "")] += rows
    return {system: rows for system, rows in counts.items() if system in known}


def require_readable(reads: Sequence[Read], options: Options) -> None:
    """Each file on its own must stay within the limit."""
    files: dict[Path, list[Read]] = {}
    for read in reads:
        files.setdefault(read.input.rows.path, []).append(read)
    for path, parts in files.items():
        if not any(part.rejected for part in parts):
            continue
        faults = pl.concat(map(reasons_of, parts)).filter(~pl.col("excused"))
        bad, total = int(faults["rows"].sum()), sum(p.accepted + p.rejected for p in parts)
        if bad / total > options.max_rejected:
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


def write_rejects(store: Store, reads: Sequence[Read], path: Path, edits: pl.DataFrame) -> None:
    with private_text(path) as file:
        file.write(",".join(_COLUMNS) + "\n")
        for read in reads:
            for first, batch in read.numbered():
                if batch.rejects_path:
                    rows = store.scan(batch.rejects_path).select(
                        pl.lit(read.input.name).alias("file"),
                        pl.col(ROW) + first,
                        "reason",
                        *SHOWN,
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
