"""The web pages and the HTTP API."""

from phenotype_services.web import addresses as addresses  # routes need its `{x:name}` first
