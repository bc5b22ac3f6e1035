"""The routes under /api/v1. Each calls the operation that the command of its name calls."""

from phenotype_services.web.api import (
    account,
    admin,
    cohorts,
    exchange,
    library,
    review,
    runs,
    scoring,
    sessions,
)

ROUTERS = [
    module.router
    for module in (cohorts, sessions, library, review, exchange, scoring, runs, account, admin)
]
