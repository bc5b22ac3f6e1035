"""Readers for the exports that hospitals already have. Each hands ingest a `Source`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from phenotype_lib.core.errors import PhenoloopError

if TYPE_CHECKING:
    from phenotype_lib.sources.source import Source
    from phenotype_lib.tables.folder import Export

_READERS = {
    "mimic": "mimic.read_mimic",
    "mimic3": "mimic.read_mimic",
    "mimic4": "mimic.read_mimic",
    "omop": "omop.read_source_codes",
    "omop-standard": "omop.read_standard_codes",
    "meds": "meds.read_meds",
    "fhir": "fhir.read_fhir",
    "synpuf": "synpuf.read_synpuf",
    "synthea": "synthea.read_synthea",
}
FORMATS = ("mapping", *_READERS)


@contextmanager
def open_source(
    export: "Export", *, format: str | None = None, mapping: Path | None = None
) -> Iterator["Source | None"]:
    """None if no format is given and none is recognised."""
    from phenotype_lib.sources.recognition import recognise

    format = format or ("mapping" if mapping else recognise(export))
    if format == "mapping":
        from phenotype_lib.sources.mapping import read_mapping

        with ExitStack() as results:
            yield read_mapping(export, mapping, results)
    elif mapping:
        raise PhenoloopError(f"The {format} format takes no mapping file. Give one or the other.")
    elif format:
        module, function = _READERS[format].split(".")
        yield getattr(import_module(f"{__name__}.{module}"), function)(export)
    else:
        yield None
