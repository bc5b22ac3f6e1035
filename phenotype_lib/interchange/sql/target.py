"""What a query must know of the data to read it as `ingest` and `apply` did."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.dataset.drug_map import current_drug_maps, targets
from phenotype_lib.interchange.formats import SQL_SCHEMAS
from phenotype_lib.library.wildcards import KnownCodes
from phenotype_lib.sources.omop import TABLES

EVENT_TABLES = TABLES | {
    "visit_occurrence": ("visit", "visit_start_date"),
    "visit_detail": ("visit_detail", "visit_detail_start_date"),
    "specimen": ("specimen", "specimen_date"),
    "death": ("cause", "death_date"),
}
"""Each one's prefix and date. The last four are read only if the dataset was read from them."""


@dataclass(frozen=True)
class Target:
    schema: str = "events"
    dated: bool = True
    cohort: CohortDefinition | None = None
    """Its members are read from a table, and its feature window applies."""
    cohort_id: int = 1
    """In OMOP, the members' `cohort_definition_id`."""
    as_of: datetime.date | None = None
    today: datetime.date | None = None
    """The day of the ages of patients who have no index date. Default: that of the last event."""
    drugs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The products and ingredients of the dataset's drug codes."""
    omop_tables: Sequence[str] = ()
    """Those that the dataset was read from."""


def target_of(
    known: KnownCodes, *, schema: str = "events", cohort: str | None = None, cohort_id: int = 1
) -> Target:
    """For a cohort and its dataset; without a cohort, for the workspace's dataset if it has one."""
    if schema not in SQL_SCHEMAS:
        raise PhenoloopError(f"Unknown schema {schema!r}. Schemas: {', '.join(SQL_SCHEMAS)}.")
    target = Target(schema, cohort_id=cohort_id)
    if cohort:
        from phenotype_lib.cohort import open_cohort

        built = open_cohort(known.workspace, cohort)
        target, dataset = replace(target, cohort=built.spec, as_of=built.as_of), built.dataset
    elif len(known.datasets) == 1:
        [dataset] = known.datasets
    else:
        return target
    read = {part.partition(" by ")[0] for part in dataset.input_files()["part"]}
    steps = replace(dataset, drug_maps=current_drug_maps(known.workspace)).codings.steps
    return replace(
        target,
        omop_tables=[table for table in EVENT_TABLES if table in read],
        dated=dataset.dated or schema != "events",
        today=target.as_of or dataset.data_end,
        drugs=dict(targets(steps).group_by("code").agg("target").iter_rows()),
    )
