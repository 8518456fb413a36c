"""Secrets, of which a guest only ever holds a handle."""

from typing import NewType

from . import _host

Secret = NewType("Secret", object)


def open(name: str) -> Secret:
    """A handle to give to `http.send`. Needs the grant `secret:NAME`."""
    return Secret(_host.refusable(_host.secrets.open, name))
