"""Writes a rule or a cohort as the YAML file that `library import` reads."""

from dataclasses import replace

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import CohortDefinition, Group
from phenotype_lib.criteria.writer import yaml_of
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile


def write_yaml(subject: ExportedEntry) -> ExportedFile:
    """Its concepts are written in full, so the file stands alone."""
    entry = subject.entry
    if not isinstance(entry.definition, Group | CohortDefinition):
        raise PhenoloopError(
            f"YAML holds a rule or a cohort, and {entry.ref} is a {entry.kind}. "
            "A concept exports as csv, and `library publish` carries a model."
        )
    return ExportedFile(yaml_of(replace(entry.definition, name=entry.name)))
