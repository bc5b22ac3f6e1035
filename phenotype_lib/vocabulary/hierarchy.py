"""The hierarchy that the spelling of an ICD code implies.

Chapters, blocks and ICD-10-PCS tables are no codes. They get a system of their own
(`ICD9CM-group:390-459`), so that no pattern such as `ICD9CM:39*` can match one.
"""

import json
from functools import cache

from phenotype_lib.core.codes.systems import dotted, system_of
from phenotype_lib.vocabulary.package import data_file

GROUP = "-group"

_ICD9_CHAPTERS = {
    "001-139": "Infectious and parasitic diseases",
    "140-239": "Neoplasms",
    "240-279": "Endocrine, nutritional and metabolic diseases, and immunity disorders",
    "280-289": "Diseases of the blood and blood-forming organs",
    "290-319": "Mental disorders",
    "320-389": "Diseases of the nervous system and sense organs",
    "390-459": "Diseases of the circulatory system",
    "460-519": "Diseases of the respiratory system",
    "520-579": "Diseases of the digestive system",
    "580-629": "Diseases of the genitourinary system",
    "630-679": "Complications of pregnancy, childbirth and the puerperium",
    "680-709": "Diseases of the skin and subcutaneous tissue",
    "710-739": "Diseases of the musculoskeletal system and connective tissue",
    "740-759": "Congenital anomalies",
    "760-779": "Certain conditions originating in the perinatal period",
    "780-799": "Symptoms, signs and ill-defined conditions",
    "800-999": "Injury and poisoning",
    "E000-E999": "External causes of injury and poisoning",
    "V01-V91": "Factors influencing health status and contact with health services",
}
_ICD9_PROCEDURE_CHAPTERS = {
    "00-00": "Procedures and interventions, not elsewhere classified",
    "01-05": "Operations on the nervous system",
    "06-07": "Operations on the endocrine system",
    "08-16": "Operations on the eye",
    "17-17": "Other miscellaneous diagnostic and therapeutic procedures",
    "18-20": "Operations on the ear",
    "21-29": "Operations on the nose, mouth and pharynx",
    "30-34": "Operations on the respiratory system",
    "35-39": "Operations on the cardiovascular system",
    "40-41": "Operations on the hemic and lymphatic system",
    "42-54": "Operations on the digestive system",
    "55-59": "Operations on the urinary system",
    "60-64": "Operations on the male genital organs",
    "65-71": "Operations on the female genital organs",
    "72-75": "Obstetrical procedures",
    "76-84": "Operations on the musculoskeletal system",
    "85-86": "Operations on the integumentary system",
    "87-99": "Miscellaneous diagnostic and therapeutic procedures",
}
_PCS_LEVELS = (4, 3, 2)  # body part, root operation, body system


def is_group(code: str) -> bool:
    return system_of(code).endswith(GROUP)


def structural_parent(code: str) -> str | None:
    """
    >>> structural_parent("ICD9CM:250.01"), structural_parent("ICD9CM:250")
    ('ICD9CM:250.0', 'ICD9CM-group:240-279')
    """
    system, _, text = code.partition(":")
    system = system.removesuffix(GROUP)
    if system == "ICD10PCS":
        return next((f"{system}{GROUP}:{text[:n]}" for n in _PCS_LEVELS if n < len(text)), None)
    if system not in _ranges():
        return None
    category, dot, detail = text.partition(".")
    if dot:
        # X only pads an ICD-10-CM code up to its seventh character.
        return f"{system}:{dotted(system, category + detail[:-1].rstrip('X'))}"
    first, _, last = category.partition("-")
    around = [
        (low, high)
        for low, high in _ranges()[system]
        if low <= first and (last or first) <= high and (low, high) != (first, last)
    ]
    if not around:
        return None
    low, high = min(span for span in around if span[0] == max(around)[0])
    return f"{system}{GROUP}:{low}-{high}"


def group_names() -> dict[str, str]:
    return {
        f"{system}{GROUP}:{low}-{high}": name
        for system, spans in _ranges().items()
        for (low, high), name in spans.items()
    }


@cache
def _ranges() -> dict[str, dict[tuple[str, str], str]]:
    icd10 = {}
    for name in ("icd10cmblocks.json", "icd10cmchapters.json"):
        icd10.update(json.loads(data_file(name).read_bytes()))
    named = {"ICD9CM": _ICD9_CHAPTERS, "ICD9Proc": _ICD9_PROCEDURE_CHAPTERS, "ICD10CM": icd10}
    return {
        system: {_ends(span): name for span, name in spans.items()}
        for system, spans in named.items()
    }


def _ends(span: str) -> tuple[str, str]:
    low, _, high = span.partition("-")
    return low, high.partition(".")[0]
