"""MIMIC's laboratory results."""

from collections.abc import Iterator

import polars as pl

from phenotype_lib.sources.layout import Cell, looked_up
from phenotype_lib.tables import Table, open_table
from phenotype_lib.tables.folder import Export
from phenotype_lib.tables.table import filled
from phenotype_lib.vocabulary.spelling import spelled

LOCAL = "labitem"
"""The system of an item that the export's dictionary gives no LOINC code."""
_DETAILS = {
    "value": "valuenum",
    "unit": "valueuom",
    "low": "ref_range_lower",
    "high": "ref_range_upper",
}
_REDACTED = r"^_+$"


def lab_items(export: Export) -> pl.DataFrame:
    """`itemid`, and the `system`, `code` and `name` under which it is stored."""
    items = export.frame("d_labitems", ["itemid"], ["label", "fluid", "loinc_code"])
    has_loinc = spelled("LOINC", pl.col("loinc_code")).is_not_null()
    return (
        items.drop_nulls("itemid")
        .unique("itemid", maintain_order=True)
        .select(
            "itemid",
            system=pl.when(has_loinc).then(pl.lit("LOINC")).otherwise(pl.lit(LOCAL)),
            code=pl.when(has_loinc).then("loinc_code").otherwise("itemid"),
            name=pl.coalesce(pl.format("{} ({})", "label", "fluid"), "label"),
        )
    )


def lab_tables(export: Export, items: pl.DataFrame) -> Iterator[tuple[Table, Cell]]:
    item = pl.col("itemid")
    code = looked_up(item, items["itemid"], items["code"]).fill_null(item)
    system = looked_up(item, items["itemid"], items["system"]).fill_null(LOCAL)
    for path in export.parts("labevents"):
        table = open_table(path, required=["subject_id", "itemid"])
        details = {name: pl.col(column) for name, column in _DETAILS.items() if table.has(column)}
        if table.has("value"):
            text = pl.when(~pl.col("value").str.contains(_REDACTED)).then("value")
            if "value" in details:
                details["result"] = pl.when(filled(details["value"]).is_null()).then(text)
            else:
                details["value"] = text
        if table.has("flag") and "result" in details:
            abnormal = pl.when(pl.col("flag") == "abnormal").then("flag")
            details["result"] = pl.coalesce(details["result"], abnormal)
        details["domain"] = pl.lit("measurement")
        yield table, Cell(code, system, verbatim=False, details=details)
