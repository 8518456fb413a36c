"""Requests to granted hosts. Needs the grant `http:HOST`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _host
from .secrets import Secret


@dataclass(frozen=True)
class Credential:
    """A header whose value the host makes from `prefix` and the secret."""

    secret: Secret
    header: str = "authorization"
    prefix: str = "Bearer "


@dataclass(frozen=True)
class Response:
    """A server's answer, with any secret's value removed."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.text())


def send(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    credentials: Sequence[Credential] = (),
) -> Response:
    """Waits for the response, within the call's deadline. No status raises."""
    wit = _host.http
    fields = [wit.Header(name, value) for name, value in (headers or {}).items()]
    request = wit.Request(method, url, fields, body.encode() if isinstance(body, str) else body)
    given = [wit.Credential(each.header, each.prefix, each.secret) for each in credentials]
    answer = _host.refusable(wit.send, request, given)
    return Response(answer.status, [(h.name, h.value) for h in answer.headers], bytes(answer.body))
