"""The files that stand beside a version's page."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.interchange.atlas import write_atlas
from phenotype_lib.interchange.atlas_cohorts import write_atlas_cohort
from phenotype_lib.interchange.bundle import VERSION_FILE, address, version_text
from phenotype_lib.interchange.codelist import write_codelist
from phenotype_lib.interchange.fhir_writer import write_fhir
from phenotype_lib.interchange.sql import Target, write_sql
from phenotype_lib.interchange.writing import ExportedEntry, ExportedFile
from phenotype_lib.publishing.selection import Version
from phenotype_lib.vocabulary.omop import Omop


@dataclass(frozen=True)
class Download:
    file: str
    label: str
    export: ExportedFile
    linked: bool = True


def downloads_of(version: Version, omop: Omop, *, dated: bool) -> Iterator[Download]:
    """The queries know nothing of this workspace's data but whether it has dates."""
    subject = ExportedEntry(version.entry)
    yield Download(VERSION_FILE, "Definition (JSON)", ExportedFile(version_text(version.published)))
    if version.entry.kind == "concept":
        yield from _named(
            version, Download("codes.csv", "Code list (CSV)", write_codelist(subject))
        )
        # A format that cannot hold every code gives no file, and never half of one.
        with suppress(PhenoloopError):
            yield from _named(
                version, Download("valueset.json", "FHIR ValueSet", write_fhir(subject))
            )
        with suppress(PhenoloopError):
            atlas = write_atlas(subject, omop)
            yield from _named(version, Download("atlas.json", "ATLAS concept set", atlas))
    if version.entry.kind == "cohort":
        with suppress(PhenoloopError):
            atlas = write_atlas_cohort(subject, omop)
            yield from _named(version, Download("atlas.json", "ATLAS cohort", atlas))
    for target, label in ((Target(dated=dated), "an event table"), (Target("omop"), "OMOP")):
        with suppress(PhenoloopError):
            query = ExportedFile(write_sql(subject, target).text)
            yield Download(f"{target.schema}.sql", f"SQL over {label}", query)


def _named(version: Version, download: Download) -> tuple[Download, Download]:
    """A list at its fixed address, for scripts, and under its own name, for the page's link.

    An import names a list after its file, and a browser does not rename a file from a disk.
    """
    entry = version.entry
    file = f"{address(entry.name).rpartition('/')[2]}-v{entry.version}-{download.file}"
    return replace(download, linked=False), replace(download, file=file)
