"""What becomes of a stored file when its path comes again with other content."""

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.files import scan_events
from phenotype_lib.ingest.inputs import Loaded
from phenotype_lib.ingest.load_plan import LoadPlan
from phenotype_lib.ingest.option_checks import named_range
from phenotype_lib.ingest.reads import Read, Reads


def corrected_files(plan: LoadPlan, base: Dataset, reads: Reads) -> dict[int, str]:
    """The ids and names of the stored files that the user says a new version replaces."""
    latest = {(file.path, file.part): file for file in plan.known}
    versions = [
        (read, old)
        for read in reads
        if (old := latest.get((read.input.file.path, read.input.file.part)))
    ]
    if said := plan.options.changed_files:
        return {old.id: read.input.name for read, old in versions if said == "correct"}
    for read, old in versions:
        if not _is_new_extract(plan, base, read, old):
            raise PhenoloopError(
                f"{read.input.name} was loaded before with other content. Nothing was stored. Give "
                "--changed-files correct if it replaces all rows of the earlier version, "
                "--changed-files add if it only adds to them, or --replace-dates if they overlap "
                "(in a pipeline: changed_files, replace_dates)."
            )
    return {}


def _is_new_extract(plan: LoadPlan, base: Dataset, read: Read, old: Loaded) -> bool:
    """An option says which rows it replaces, or it shares no day with the earlier version."""
    options = plan.options
    if named_range(options) or not old.events:
        return True
    if options.key or options.replace_dates:
        # As the newest extract, it would undo later files that have replaced some of its rows.
        return max(plan.present(), default=-1) < old.id or _stored_rows(base, old) >= old.events
    return bool(read.span and old.span) and read.iso_span[0] > old.span[1]


def _stored_rows(base: Dataset, file: Loaded) -> int:
    segments = [
        s for n in range(base.shards) for s in base.shard(n).segments if s.may_hold([file.id])
    ]
    rows = scan_events(base.store, segments, ("patient", "file"))
    return rows.filter(pl.col("file") == file.id).select(pl.len()).collect().item()
