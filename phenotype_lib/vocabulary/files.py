"""Tells what kind of vocabulary a file or folder holds, and reads it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import is_table
from phenotype_lib.tables.folder import Export, stem
from phenotype_lib.vocabulary.athena import ATHENA_FILES, CONCEPT_FILES, read_athena
from phenotype_lib.vocabulary.cms import is_cms_file, read_cms
from phenotype_lib.vocabulary.layer import CURRENT, RETIRED, Layer
from phenotype_lib.vocabulary.plain_table import read_plain
from phenotype_lib.vocabulary.rxnorm import NEEDED_FILES, RRF_FILES, read_rrf


@dataclass
class VocabularyContents:
    layers: list[Layer] = field(default_factory=list)
    """Of two that name one code, the earlier wins."""
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_vocabulary(export: Export, system: str | None, scratch: Path) -> VocabularyContents:
    # RxNorm's download repeats its files in a subfolder, for the prescribable subset.
    deepest_first = sorted(export.files, key=lambda file: -len(file.parts))
    athena = {stem(f): f for f in deepest_first if stem(f) in ATHENA_FILES and is_table(f)}
    if athena.keys() & set(CONCEPT_FILES):
        return VocabularyContents([read_athena(athena, scratch)], list(athena.values()))
    rrf = {stem(file): file for file in deepest_first if stem(file) in RRF_FILES}
    if "rxnconso" in rrf:
        absent = [name.upper() for name in NEEDED_FILES if name not in rrf]
        notes = [f"Without {' and '.join(absent)}, drugs do not roll up fully."] if absent else []
        return VocabularyContents([read_rrf(rrf)], list(rrf.values()), notes)
    contents = _cms_files([file for file in export.files if is_cms_file(file)])
    alone = export.path.is_file() and not contents.files and export.path.suffix.lower() != ".zip"
    for file in (tables := [export.path] if alone else export.tables):
        try:
            layer, notes = read_plain(file, system)
        except PhenoloopError as error:
            if len(tables) == 1 and not contents.files:
                raise
            contents.notes.append(f"Skipped: {error}")
        else:
            contents.layers.append(layer)
            contents.files.append(file)
            contents.notes += notes
    if not contents.files:
        raise PhenoloopError(
            f"{export.path.name} holds no vocabulary. Give an unzipped Athena or RxNorm download, "
            "CMS's ICD files under their own names, or a table of code, name and parent."
        )
    return contents


def _cms_files(files: list[Path]) -> VocabularyContents:
    """Of several releases of a system, the newest says which codes are current."""
    contents = VocabularyContents(files=sorted(files, key=_newest_and_longest_first))
    systems: set[str] = set()
    for file in contents.files:
        layer = {name: rows.drop_nulls("code").collect() for name, rows in read_cms(file).items()}
        if not all(rows.height for rows in layer.values()):
            raise PhenoloopError(f"{file.name} is named like a CMS file, but holds no such codes.")
        if "codes" in layer:
            system = layer["codes"]["code"][-1].partition(":")[0]
            if system in systems:
                layer["codes"] = layer["codes"].with_columns(
                    pl.col("status").replace(CURRENT, RETIRED)
                )
            systems.add(system)
        contents.layers.append({name: rows.lazy() for name, rows in layer.items()})
    return contents


def _newest_and_longest_first(file: Path) -> tuple[int, bool]:
    name = file.name.lower()
    release = re.search(r"20\d\d|(?<=cms)\d\d", name)
    return -int(release[0]) if release else 0, "short" in name
