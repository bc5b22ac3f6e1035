"""Writes a query's long tables, and its comments, as text.

A syntax tree of a long code list takes several times as long to build and print.
"""

from collections.abc import Sequence


def literal(text: str) -> str:
    """
    >>> literal("Crohn's")
    "'Crohn''s'"
    """
    if text.isprintable() and "\\" not in text:
        return "'" + text.replace("'", "''") + "'"
    # A server may take a backslash for an escape, and a client may rewrite a line's end.
    return " || ".join(
        literal(c) if c.isprintable() and c != "\\" else f"CHR({ord(c)})" for c in text
    )


def comment(text: str) -> str:
    """One line, whatever the text holds."""
    plain = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    return f"-- {plain}".rstrip()


def values_step(heading: str, lines: Sequence[tuple[str, str]]) -> str:
    """A step of a WITH clause. Each line has some rows and a remark."""
    ends = [","] * (len(lines) - 1) + [""]
    written = (
        f"  {rows}{end}  {comment(remark)}" if remark else f"  {rows}{end}"
        for (rows, remark), end in zip(lines, ends, strict=True)
    )
    return "\n".join([f"{heading} AS (VALUES", *written, "), "])
