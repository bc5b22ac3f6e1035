"""The `phenoloop` command."""
