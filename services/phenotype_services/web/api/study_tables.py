"""Table 1 and incidence. They are made to be handed on, so they are gated for everyone."""

from typing import Annotated, Literal

from fastapi import Query

from phenotype_lib.accounts.rules import require_patient_level
from phenotype_lib.accounts.users import Account
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.study_tables.incidence import Incidence, incidence, print_incidence
from phenotype_lib.study_tables.printing import Printed
from phenotype_lib.study_tables.table_one import TableOne, print_table_one, table_one
from phenotype_lib.workspace import Workspace
from phenotype_services.web.access import Space, Viewer, Workers
from phenotype_services.web.fields import MAX_LISTED, PREFIX, Name, Text
from phenotype_services.web.small_cell_suppression import callers_reader, gated_router

router = gated_router(PREFIX, "Tables")

Exact = Annotated[bool, Query(description="No gate. It needs the patient-level permission.")]


class PrintedTableOne(Printed):
    table: TableOne


class PrintedIncidence(Printed):
    table: Incidence


@router.get("/cohorts/{cohort:name}/table1")
def show_table_one(
    workspace: Space,
    caller: Viewer,
    workers: Workers,
    cohort: str,
    against: Name | None = None,
    concept: Annotated[list[Text] | None, Query(max_length=MAX_LISTED)] = None,
    exact: Exact = False,
) -> PrintedTableOne:
    """A cohort at its index, by outcome or against another. Repeat `concept` to choose rows."""
    gate = _gate(workspace, caller, exact)
    table = table_one(
        workspace, cohort, gate=gate, against=against, concepts=concept, executor=workers
    )
    table = callers_reader().covered(table)
    return {"table": table, **print_table_one(table, gate).printed()}


@router.get("/cohorts/{cohort:name}/incidence")
def show_incidence(
    workspace: Space,
    caller: Viewer,
    _workers: Workers,
    cohort: str,
    by: Annotated[list[Literal["year", "age", "sex"]] | None, Query(max_length=3)] = None,
    exact: Exact = False,
) -> PrintedIncidence:
    """A cohort's outcome per 1,000 person-years. Repeat `by` to cross strata."""
    gate = _gate(workspace, caller, exact)
    table = incidence(workspace, cohort, gate=gate, by=by)
    return {"table": table, **print_incidence(table, gate).printed()}


def _gate(workspace: Workspace, caller: Account, exact: bool) -> Gate:
    if exact:
        require_patient_level(caller)
    return EXACT if exact else workspace.gate
