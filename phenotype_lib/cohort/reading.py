"""Reads a cohort's definition from its YAML file, or from a build's manifest."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from phenotype_lib.criteria import CohortDefinition, Phenotype, from_json
from phenotype_lib.workspace import Workspace


def read_spec(
    workspace: Workspace, path: str | os.PathLike[str], *, needs_dataset: bool = True
) -> CohortDefinition:
    from phenotype_lib.criteria.cohort_parser import parse_cohort
    from phenotype_lib.library.catalogue import lookup_in
    from phenotype_lib.tables.documents import load_yaml

    document = load_yaml(path)
    return parse_cohort(
        document.value, lookup_in(workspace), document.file, needs_dataset=needs_dataset
    )


def stored_spec(stored: dict[str, Any]) -> CohortDefinition:
    if "document" not in stored:
        return from_json(stored)
    # Format 1 kept the file as it was written, and the library versions that it named.
    from phenotype_lib.criteria.cohort_parser import parse_cohort

    def lookup(name: str) -> Phenotype:
        pinned = stored["definitions"][name]
        return replace(from_json(pinned["definition"]), label=pinned["ref"])

    return parse_cohort(stored["document"], lookup, Path(stored["file"]))
