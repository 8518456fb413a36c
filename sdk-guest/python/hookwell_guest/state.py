"""The package's own key-value map on the current branch. Changes commit with a successful call."""

import json
from typing import Any

from . import _host


def get(key: str, default: Any = None) -> Any:
    """The value under `key`, or `default`."""
    text = _host.state.get(key)
    return default if text is None else json.loads(text)


def set(key: str, value: object) -> None:
    """Stores any JSON value. A map past its quota fails the call."""
    _host.state.set(key, json.dumps(value, allow_nan=False, separators=(",", ":")))


def remove(key: str) -> None:
    """Forgets `key`, if it is there."""
    _host.state.remove(key)


def keys() -> list[str]:
    """Every key, in order."""
    return list(_host.state.keys())
