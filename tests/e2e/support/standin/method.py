"""The table of the stand-in's methods, and their errors."""

import re
import time
from dataclasses import dataclass
from typing import Callable

METHODS = {}
IMPLIED_BY = {"operator.read": {"operator.write", "operator.admin"},
              "operator.write": {"operator.admin"}, "operator.admin": set()}


class Failure(Exception):
    def __init__(self, message, code="INVALID_REQUEST", **more):
        super().__init__(message)
        self.error = {"code": code, "message": message, **more}


@dataclass
class Method:
    function: Callable
    scope: str
    required: tuple

    def check(self, request):
        if not {self.scope, *IMPLIED_BY[self.scope]} & set(request.scopes):
            raise Failure(f"missing scope: {self.scope}", "FORBIDDEN", details={
                "code": "MISSING_SCOPE", "missingScope": self.scope,
                "requiredScopes": [self.scope]})
        for name in self.required:
            if name not in request.params:
                raise Failure(
                    f"invalid {request.method} params: must have required property '{name}'")


def method(name, scope, *required):
    def register(function):
        METHODS[name] = Method(function, f"operator.{scope}", required)
        return function

    return register


def now():
    return int(time.time() * 1000)


def agent_id(text):
    """As loosely as the gateway reads it."""
    return re.sub(r"[^a-z0-9_-]+", "-", (text or "").lower()).strip("-") or "main"
