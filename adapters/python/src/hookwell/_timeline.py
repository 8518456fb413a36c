"""Turns snapshots, frames and events into one sequence with no gaps and no repeats."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ._types import Json


@dataclass(frozen=True, slots=True)
class Subscribed:
    """Comes first, and again after each reconnection."""

    head: int
    questions: list[Json]
    """Those now open."""


@dataclass(frozen=True, slots=True)
class Event:
    """One line of the log."""

    seq: int
    type: str
    data: Json
    raw: Json


@dataclass(frozen=True, slots=True)
class Start:
    attempt_id: str
    turn: int
    step: int


@dataclass(frozen=True, slots=True)
class Chunk:
    attempt_id: str
    index: int
    time: int
    """Unix milliseconds."""
    chunk: Json

    @property
    def delta(self) -> str:
        """What this chunk adds to the reply's text."""
        return str(self.chunk["text"]) if self.chunk["type"] == "text-delta" else ""


@dataclass(frozen=True, slots=True)
class End:
    attempt_id: str
    text: str
    seq: int | None
    """The event that holds the reply, or `None` if the attempt was abandoned."""


Update = Subscribed | Event | Start | Chunk | End


def expand(stream: Iterable[Json]) -> Iterator[tuple[int, Json]]:
    """The times and chunks of a packed timeline, exactly as they were sent."""
    for record in stream:
        if record["type"] == "chunk":
            yield record["time"], record["chunk"]
            continue
        shared = {"type": record["type"].replace("-chunks", "-delta")}
        shared |= {key: record[key] for key in ("index", "id", "name") if key in record}
        key, members = ("argumentsDelta", "args") if "args" in record else ("text", "texts")
        times = itertools.accumulate(record["dt"], initial=record["time0"])
        for time, member in zip(times, record[members], strict=True):
            yield time, {**shared, key: member}


@dataclass(slots=True)
class _Draft:
    attempt_id: str
    deltas: list[str] = field(default_factory=list)

    def add(self, time: int, chunk: Json) -> Chunk:
        update = Chunk(self.attempt_id, len(self.deltas), time, chunk)
        self.deltas.append(update.delta)
        return update

    def text(self) -> str:
        # A producer that counts in UTF-16 can split a character between two chunks.
        units = "".join(self.deltas).encode("utf-16-le", "surrogatepass")
        return units.decode("utf-16-le", "surrogatepass")


class Timeline:
    def __init__(self, after_seq: int | None, with_chunks: bool) -> None:
        self.cursor = after_seq
        """The last event handed on."""
        self._with_chunks = with_chunks
        # Events up to here were history when following began: their chunks are not played again.
        self._history: int | None = None
        # A snapshot is of the moment after its head, so it waits for the events up to there.
        self._waiting: Json | None = None
        self._draft: _Draft | None = None
        self._settled: str | None = None

    def subscribed(self, result: Json) -> Iterator[Update]:
        head = result["head"]
        self.cursor = head if self.cursor is None else self.cursor
        if self._with_chunks:
            self._history = head if self._history is None else self._history
            self._waiting = result
        yield Subscribed(head, result["questions"])
        yield from self._apply_snapshot()

    def event(self, line: Json) -> Iterator[Update]:
        event = Event(line["seq"], line["type"], line["data"], line)
        self.cursor = event.seq
        if self._settles(event):
            attempt_id = event.data["attempt_id"]
            yield from self._catch_up({**event.data, "attemptId": attempt_id})
            yield event
            yield from self._end(event.seq)
            self._settled = attempt_id
        else:
            yield event
        yield from self._apply_snapshot()

    def frame(self, frame: Json) -> Iterator[Update]:
        if frame["type"] == "start":
            yield from self._catch_up(frame)
        elif self._draft and self._draft.attempt_id == frame["attemptId"]:
            if frame["type"] == "chunk":
                yield self._draft.add(frame["time"], frame["chunk"])
            elif frame["type"] == "end":
                yield from self._end(frame["outcome"].get("seq"))

    def _settles(self, event: Event) -> bool:
        attempt_id = event.data.get("attempt_id")
        is_reply = isinstance(attempt_id, str) and isinstance(event.data.get("stream"), list)
        is_new = self._history is not None and event.seq > self._history
        # Another server may have streamed it, while this one streams an attempt of its own.
        is_foreign = self._draft and self._draft.attempt_id != attempt_id and not self._waiting
        return is_reply and is_new and not is_foreign

    def _apply_snapshot(self) -> Iterator[Update]:
        if not self._waiting or self.cursor is None or self.cursor < self._waiting["head"]:
            return
        active = self._waiting.get("assistantStream", {}).get("activeAttempt")
        self._waiting = None
        if active and active["attemptId"] != self._settled:
            yield from self._catch_up(active)
        else:
            yield from self._end(None)

    def _catch_up(self, attempt: Json) -> Iterator[Update]:
        draft = self._draft
        if not draft or draft.attempt_id != attempt["attemptId"]:
            yield from self._end(None)
            draft = self._draft = _Draft(attempt["attemptId"])
            yield Start(draft.attempt_id, attempt.get("turn", 0), attempt.get("step", 0))
        missed = itertools.islice(expand(attempt.get("stream", [])), len(draft.deltas), None)
        yield from itertools.starmap(draft.add, missed)

    def _end(self, seq: int | None) -> Iterator[Update]:
        draft, self._draft = self._draft, None
        if draft:
            yield End(draft.attempt_id, draft.text(), seq)
