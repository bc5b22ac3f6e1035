"""Readable linear models: fitting, saving, showing and judging them."""
