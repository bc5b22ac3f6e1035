"""How the library's commands print entries and codes."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from phenotype_services.cli.common import note, table

if TYPE_CHECKING:
    from phenotype_lib.library import Entry, Summary
    from phenotype_lib.review.previewing import Preview, PreviewedText

SHORT_HASH = 12


def entry_table(entries: Iterable["Entry | Summary"]) -> str:
    rows = [
        (e.name, e.version, e.kind, e.state.replace("_", " "), e.size or None, e.hash[:SHORT_HASH])
        for e in entries
    ]
    return table(["name", "version", "kind", "state", "codes", "hash"], rows)


def code_table(title: str, rows: Sequence[Mapping[str, object]]) -> str:
    """Nothing if there are no rows. A column that is empty throughout is left out."""
    keys = [key for key in ("role", "code", "name", "reason") if any(row.get(key) for row in rows)]
    body = [[row.get(key) for key in keys] for row in rows]
    return f"{title} ({len(rows):,})\n{table(keys, body)}" if rows else ""


def text_block(each: "PreviewedText") -> str:
    """A text with its numbers marked, and nothing in it that could move the cursor."""
    parts = (f"»{part}«" if place % 2 else part for place, part in enumerate(each["parts"]))
    text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in "".join(parts))
    status = "released" if each["released"] else "not released"
    status = "holds a patient's id, and cannot be released" if each["holds_id"] else status
    return f"{_fields(each['fields'])} ({each['id']}, {status}):\n{textwrap.indent(text, '  ')}"


def preview_text(shown: "Preview") -> str:
    texts = list(map(text_block, shown["texts"]))
    codes = [
        (each["code"], each["patients"], "yes" if each["published"] else "no")
        for each in shown["data_codes"]
    ]
    people = ", ".join(shown["people"])
    return sections(
        f"Publishing {shown['ref']} discloses its definition, and names {people}.",
        "\n".join(texts) or "It has no free text.",
        f"Codes that only the data gave\n{table(['code', 'patients', 'published'], codes)}"
        if codes
        else "All of its codes come from a vocabulary or a file.",
        "\n".join(f"`library publish` will hold it back: {why}." for why in shown["held_back"]),
    )


def _fields(fields: Sequence[str]) -> str:
    return fields[0] + (f" and {len(fields) - 1:,} more" if len(fields) > 1 else "")


def sections(*texts: str | None) -> str:
    return "\n\n".join(text for text in texts if text)


def note_all(notices: Iterable[str]) -> None:
    for notice in notices:
        note(f"Note: {notice}")
