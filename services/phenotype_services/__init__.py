"""Ray session actors, the web service and the `phenoloop` command."""
