"""Slows down the guessing of passwords, by account name and by the caller's address."""

import time

from fastapi import HTTPException, Request
from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from phenotype_lib.accounts import users
from phenotype_lib.workspace import Workspace, audit

PER_NAME = RateLimitItemPerMinute(5, 15)
PER_ADDRESS = RateLimitItemPerMinute(50, 15)


class Throttle:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def check_password(self, request: Request, name: str, password: str) -> users.Account | None:
        """An attempt counts before it is judged, so that parallel guesses gain nothing."""
        key = users.password_stamp(self.workspace, name)  # so a new password ends a lock-out
        address = request.client.host if request.client else ""
        if not self._limiter.test(PER_ADDRESS, address):
            raise self._refusal(PER_ADDRESS, address)
        if not self._limiter.hit(PER_NAME, key):
            raise self._refusal(PER_NAME, key)
        if account := users.check_password(self.workspace, name, password=password):
            self._limiter.clear(PER_NAME, key)
            return account
        self._limiter.hit(PER_ADDRESS, address)
        # An unknown name may be a password typed into the wrong field.
        known = users.find_account(self.workspace, name)
        with self.workspace.db.begin() as db:
            audit.record(db, "-", "sign-in.fail", known.name if known else "-", address=address)
        return None

    def _refusal(self, limit: RateLimitItem, key: str) -> HTTPException:
        wait = max(1, round(self._limiter.get_window_stats(limit, key).reset_time - time.time()))
        message = f"Too many wrong passwords. Try again in {-(-wait // 60)} min."
        return HTTPException(429, message, {"Retry-After": str(wait)})
