"""The concepts that a simulated curator has in mind."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.core.codes import expand
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library.concept_files import read_concepts


@dataclass(frozen=True)
class TrueConcept:
    name: str
    columns: tuple[int, ...]
    """Of its codes that some patient of the cohort has."""
    seeds: tuple[int, ...]
    threshold: int = 1
    unit: str = "days"


def read_truth(path: str | os.PathLike[str], data: CurationData) -> list[TrueConcept]:
    """Concepts that no patient has a code of are left out, with a warning. One with no marked seed
    in the cohort starts from any code that could be proposed."""
    present = [code for code, n in zip(data.codes, data.patients_per_code, strict=True) if n]
    truth, absent = [], []
    for listed in read_concepts(path):
        if not (columns := data.columns_of(expand(listed.entries, present).codes)):
            absent.append(listed.name)
            continue
        marked = data.columns_of(expand(listed.seeds, present).codes)
        seeds = marked or [column for column in columns if data.proposable[column]] or columns
        truth.append(
            TrueConcept(listed.name, tuple(columns), tuple(seeds), listed.threshold, listed.unit)
        )
    names = ", ".join(map(repr, absent[:10])) + (" and others" if absent[10:] else "")
    fault = f"{Path(path).name}: no patient of the cohort has any code of {names}."
    if not truth:
        raise PhenoloopError(f"{fault} Check the codes' systems against the dataset's.")
    if absent:
        logging.getLogger(__name__).warning("%s The simulation leaves them out.", fault)
    return truth
