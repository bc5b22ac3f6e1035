"""Tables 1 and 2: each measure's mean and standard deviation over the restarts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from phenotype_lib.curation.measures import Figures

Row = dict[str, Any]

MEASURES = {
    "downstream_accuracy": "Downstream",
    "concept_accuracy": "Concept",
    "terms": "# Terms",
    "concept_recall": "Recall",
    "auc": "AUC",
}


def summarised(method: str, label: str, restarts: Sequence[Figures]) -> Row:
    row: Row = {"method": method, "label": label}
    for key in MEASURES:
        values = [value for figures in restarts if (value := figures.get(key)) is not None]
        row[key] = float(np.mean(values)) if values else None
        row[f"{key}_sd"] = float(np.std(values)) if values else None
    return row


def markdown(rows: Sequence[Row]) -> str:
    cells = [[row["label"], *(_cell(row, key) for key in MEASURES)] for row in rows]
    return tabulate(cells, ["Variant", *MEASURES.values()], "github", disable_numparse=True)


def _cell(row: Row, key: str) -> str:
    digits = 1 if key == "terms" else 3
    return "–" if row[key] is None else f"{row[key]:.{digits}f} ± {row[f'{key}_sd']:.{digits}f}"
