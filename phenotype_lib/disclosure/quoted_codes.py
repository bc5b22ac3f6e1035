"""Finds the datasets' local codes in sentences, such as the steps of a cohort's attrition."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from phenotype_lib.core.codes import SYSTEMS
from phenotype_lib.dataset import Dataset, list_datasets, tallies
from phenotype_lib.workspace import Workspace

_STANDARD_OR_TIME = re.compile(rf"\b(?:{'|'.join(map(re.escape, SYSTEMS))}):|T\d\d:\d\d:\d\d\S*")


def text_of(value: object) -> str:
    """All the strings of a record, each on a line."""
    return "\n".join(_strings(value))


def quoted_codes(workspace: Workspace, text: str) -> Counter[str]:
    """The local codes in a text, each with its patients in the dataset that has most."""
    found = Counter[str]()
    if re.search(r":\S", _STANDARD_OR_TIME.sub("", text)):
        for codes in map(_local_codes, list_datasets(workspace)):
            matches = pl.Series([text]).str.extract_many(codes["code"].implode(), overlapping=True)
            quoted = codes.filter(pl.col("code").is_in(matches))
            found |= Counter(dict(quoted.iter_rows()))
    return found


def _local_codes(dataset: Dataset) -> pl.DataFrame:
    def read() -> pl.DataFrame:
        is_standard = pl.col("code").str.split(":").list.first().is_in(list(SYSTEMS))
        return dataset.listable_codes().filter(~is_standard).select("code", "patients")

    return tallies.remembered([dataset.artefact.hash, "local codes"], read)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
