"""The concepts that a simulated curator has in mind."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.core.codes import expand, is_pattern, system_of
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
    codes: frozenset[str] = frozenset()
    """Its whole list, with the codes that nobody here has."""

    def listed(self, data: CurationData) -> frozenset[str]:
        return self.codes or frozenset(data.codes[column] for column in self.columns)


def read_truth(path: str | os.PathLike[str], data: CurationData) -> list[TrueConcept]:
    """Concepts that no patient has a code of are left out, with a warning. One with no marked seed
    in the cohort starts from any code that could be proposed."""
    present = [data.codes[column] for column in np.flatnonzero(data.patients_per_code).tolist()]
    known, systems = sorted(data.codes), {*map(system_of, present)}
    truth, absent = [], []
    for listed in read_concepts(path):
        if not (columns := data.columns_of(listed.among(present))):
            absent.append(listed.name)
            continue
        marked = data.columns_of(expand(listed.seeds, present).codes)
        seeds = marked or [column for column in columns if data.proposable[column]] or columns
        written = (e for e in listed.entries if not is_pattern(e) and system_of(e) in systems)
        codes = frozenset([*listed.among([*known, *written])])
        counting = listed.threshold, listed.unit
        truth.append(TrueConcept(listed.name, tuple(columns), tuple(seeds), *counting, codes))
    names = ", ".join(map(repr, absent[:10])) + (" and others" if absent[10:] else "")
    fault = f"{Path(path).name}: no patient of the cohort has any code of {names}."
    if not truth:
        raise PhenoloopError(f"{fault} Check the codes' systems against the dataset's.")
    if absent:
        logging.getLogger(__name__).warning("%s The simulation leaves them out.", fault)
    return truth
