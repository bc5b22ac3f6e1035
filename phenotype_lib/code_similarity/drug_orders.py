"""Hangs drugs under their ingredient, and ingredients under their class, for proposals alone."""

from collections import Counter
from dataclasses import replace

from phenotype_lib.code_similarity.curation_data import CurationData
from phenotype_lib.code_similarity.families import INGREDIENT
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.vocabulary.drug_classes import classes_of
from phenotype_lib.vocabulary.drug_names import ingredients_in
from phenotype_lib.vocabulary.hierarchy import GROUP

ALL_DRUGS = f"drug{GROUP}:all"


def with_drug_families(data: CurationData) -> CurationData:
    """A system is one of drugs if most of its codes name one: a lab's "potassium" is no order."""
    texts = {code: _text(data, code) for code in _loose_codes(data)}
    if not (worded := {text for text in texts.values() if any(map(str.isalpha, text))}):
        return data
    found = ingredients_in(worded)
    sizes = Counter(map(system_of, texts))
    drugs = Counter(system_of(code) for code, text in texts.items() if text in found)
    parents, names = {}, {ALL_DRUGS: "Drugs"}
    for code, text in texts.items():
        if text in found and 2 * drugs[system_of(code)] > sizes[system_of(code)]:
            name = " / ".join(found[text])
            node = parents[code] = INGREDIENT + name
            names[node], parents[node] = name.capitalize(), ALL_DRUGS
            if kind := next((kind for each in found[text] for kind in classes_of(each)), None):
                above = parents[node] = f"drug{GROUP}:{kind}"
                names[above], parents[above] = kind, ALL_DRUGS
    if not parents:
        return data
    return replace(data, parents={**data.parents, **parents}, names={**names, **data.names})


def _loose_codes(data: CurationData) -> list[str]:
    """RxNorm's, NDCs and the cohort's local codes, where the vocabulary gives them no parent."""
    local = (
        code
        for code, patients in zip(data.dataset_codes, data.patients_per_code, strict=False)
        if patients and system_of(code) not in SYSTEMS
    )
    standard = (code for code in data.codes if code.startswith(("RxNorm:", "NDC:")))
    return [code for code in (*local, *standard) if code not in data.parents]


def _text(data: CurationData, code: str) -> str:
    return data.names.get(code) or code.partition(":")[2]
