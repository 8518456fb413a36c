"""Keeps a subscription alive through lost connections and slow reading."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from typing import Any

from ._errors import ConnectionLost, HookwellError, RpcError, is_passing
from ._link import Connector, given
from ._timeline import Timeline, Update
from ._types import Json

# Past this many unread messages, the rest are dropped and asked for again once the reader is there.
_MOST_UNREAD = 4096
_FIRST_DELAY = 0.025
_LONGEST_DELAY = 2.0

_Step = tuple[Callable[[Json], Iterator[Update]], Json]


class _Subscription:
    """One subscription's messages, ended by an error, or by `None` when it is to be renewed."""

    def __init__(self, session_id: str, timeline: Timeline, with_chunks: bool) -> None:
        self.unread: asyncio.Queue[_Step | HookwellError | None] = asyncio.Queue()
        self._session_id = session_id
        self._timeline = timeline
        self._with_chunks = with_chunks
        # What comes before the reply is left over from an earlier subscription.
        self._is_listening = False

    def replied(self, result: Any, error: HookwellError | None) -> None:
        self._is_listening = error is None
        self.unread.put_nowait(error or (self._timeline.subscribed, result))

    def notified(self, method: str, params: Json) -> None:
        if not self._is_listening or params.get("sessionId") != self._session_id:
            return
        if method == "session/lagged" or self.unread.qsize() >= _MOST_UNREAD:
            self._finish(None)
        elif method == "session/ended":
            self._finish(RpcError(params["error"]))
        elif method == "session/event":
            self.unread.put_nowait((self._timeline.event, params["event"]))
        elif method == "session/assistant-stream" and self._with_chunks:
            self.unread.put_nowait((self._timeline.frame, params["frame"]))

    def lost(self, error: ConnectionLost) -> None:
        self._finish(error)

    def _finish(self, error: HookwellError | None) -> None:
        self._is_listening = False
        self.unread.put_nowait(error)


async def follow(
    connector: Connector,
    session_id: str,
    after_seq: int | None,
    types: Sequence[str] | None,
    retry_seconds: float,
) -> AsyncGenerator[Update, None]:
    if session_id in connector.followed:
        raise HookwellError(
            f"this client already follows {session_id!r}; close that iterator first"
        )
    connector.followed.add(session_id)
    timeline = Timeline(after_seq, types is None)
    failing_since: float | None = None
    try:
        while not connector.is_closed:
            subscription = _Subscription(session_id, timeline, types is None)
            link = None
            try:
                link = await connector.link()
                link.listeners.add(subscription)
                params = given(sessionId=session_id, afterSeq=timeline.cursor, types=types)
                await link.call("session/subscribe", params, subscription.replied)
                while step := await subscription.unread.get():
                    if isinstance(step, HookwellError):
                        raise step
                    failing_since = None
                    apply, message = step
                    for update in apply(message):
                        yield update
            except HookwellError as error:
                if connector.is_closed:
                    return
                failing_since = failing_since or time.monotonic()
                failing_for = time.monotonic() - failing_since
                if not is_passing(error) or failing_for > retry_seconds:
                    raise
                delay = min(max(failing_for, _FIRST_DELAY), _LONGEST_DELAY)
                await asyncio.sleep(delay * random.uniform(0.5, 1))
            finally:
                if link:
                    link.listeners.discard(subscription)
                    await link.notify("session/unsubscribe", {"sessionId": session_id})
    finally:
        connector.followed.discard(session_id)
