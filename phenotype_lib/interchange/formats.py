"""The names of the formats."""

IMPORT_FORMATS = ("csv", "fhir", "atlas", "rules", "bundle")
EXPORT_FORMATS = ("fhir", "atlas", "csv", "sql", "yaml")
SQL_SCHEMAS = ("events", "omop", "omop-standard")
