"""Definitions in other tools' formats: `importing.import_path` and `exporting.export`."""
