"""Earlier events of the current branch. Needs the grant `history`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from . import _host
from ._extension import Event


@dataclass(frozen=True)
class Past:
    """An event in the log."""

    seq: int
    time: str
    event: Event


def read(kinds: Sequence[str] = (), before: int | None = None, limit: int = 100) -> list[Past]:
    """The newest `limit` events of these types before the seq `before`, oldest first."""
    lines = map(json.loads, _host.refusable(_host.history.read, list(kinds), before, limit))
    return [Past(line["seq"], line["time"], Event(line["type"], line["data"])) for line in lines]
