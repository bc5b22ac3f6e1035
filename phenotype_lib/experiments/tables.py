"""The tables: each measure's mean and standard deviation over the restarts."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from tabulate import tabulate
from typing_extensions import TypedDict

from phenotype_lib.curation.measures import Figures, mean_and_sd

MEASURES = {
    "downstream_accuracy": "Downstream",
    "concept_accuracy": "Concept",
    "terms": "# Terms",
    "concept_recall": "Recall",
    "auc": "AUC",
}


class MethodRow(TypedDict):
    method: str
    label: str
    downstream_accuracy: float | None
    downstream_accuracy_sd: float | None
    concept_accuracy: float | None
    concept_accuracy_sd: float | None
    terms: float | None
    terms_sd: float | None
    concept_recall: float | None
    concept_recall_sd: float | None
    auc: float | None
    auc_sd: float | None


def summarised(method: str, label: str, restarts: Sequence[Figures]) -> MethodRow:
    figures: Figures = {}
    for key in MEASURES:
        figures[key], figures[f"{key}_sd"] = mean_and_sd(restarts, key)
    return TypeAdapter(MethodRow).validate_python({"method": method, "label": label, **figures})


def markdown(rows: Sequence[MethodRow]) -> str:
    cells = [[row["label"], *(_cell(row, key) for key in MEASURES)] for row in rows]
    return tabulate(cells, ["Variant", *MEASURES.values()], "github", disable_numparse=True)


def _cell(row: MethodRow, key: str) -> str:
    mean, sd, digits = row.get(key), row.get(f"{key}_sd"), 1 if key == "terms" else 3
    return "–" if mean is None else f"{mean:.{digits}f} ± {sd:.{digits}f}"
