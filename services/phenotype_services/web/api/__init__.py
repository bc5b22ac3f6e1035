"""The routes under /api/v1. Each calls the operation that the command of its name calls."""

from phenotype_services.web.api import (
    account,
    admin,
    builds,
    charts,
    cohorts,
    definitions,
    exchange,
    library,
    review,
    runs,
    scoring,
    sessions,
    study_tables,
    validation,
    vocabulary,
)

_MODULES = (
    cohorts,
    builds,
    vocabulary,
    sessions,
    library,
    validation,
    review,
    exchange,
    definitions,
    scoring,
    study_tables,
    charts,
    runs,
    account,
    admin,
)
ROUTERS = [module.router for module in _MODULES]
