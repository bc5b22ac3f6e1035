"""FHIR R4 bulk exports: NDJSON files, each of one resource type."""

from dataclasses import replace
from pathlib import Path

from phenotype_lib.sources.fhir.events import COLUMNS, ResourceTable
from phenotype_lib.sources.fhir.lines import resource_type
from phenotype_lib.sources.fhir.patients import Patients
from phenotype_lib.sources.fhir.references import References
from phenotype_lib.sources.fhir.resources import EVENT_TYPES
from phenotype_lib.sources.recognition import ndjson_files
from phenotype_lib.sources.source import Rows, Source
from phenotype_lib.tables.folder import Export


def read_fhir(export: Export) -> Source:
    files: dict[str | None, list[Path]] = {}
    for path in ndjson_files(export):
        files.setdefault(resource_type(path), []).append(path)
    files.pop(None, None)  # empty files, and the download's log
    export.refuse_copies(path for paths in files.values() for path in paths)
    people, drugs = files.pop("Patient", []), files.pop("Medication", [])
    references = References(files.get("Encounter", []), drugs)
    events = []
    for name, kind in EVENT_TYPES.items():
        table = ResourceTable(export.path, COLUMNS, 1, kind, references, meanings={})
        for path in files.pop(name, []):
            events.append(Rows(path, replace(table, path=path), COLUMNS, part=name))
    if not events:
        raise export.lacking(f"NDJSON file of {', '.join(EVENT_TYPES)}", "FHIR")
    patients = Patients(people, events)
    notes = [f"Not read: {', '.join(sorted(map(str, files)))}."] if files else []
    return Source(
        events,
        patients=patients.table.lazy(),
        files=[*people, *drugs],
        notes=notes + patients.notes,
        merges=patients.merges,
    )
