"""Ray session actors, the web service and the `phenoloop` command."""

import phenotype_lib  # noqa: F401  Its settings must precede the import of Prefect, Ray or Dask.
