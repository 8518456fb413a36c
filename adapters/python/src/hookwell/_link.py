"""One connection: matches replies to requests, and hands on notifications."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable
from typing import Any, Protocol

from ._errors import ConnectionLost, HookwellError, RpcError
from ._transport import Dial, Transport
from ._types import Json

Settle = Callable[[Any, HookwellError | None], None]
"""Takes a result or an error, before any later message is handled."""


class Listener(Protocol):
    def notified(self, method: str, params: Json) -> None: ...
    def lost(self, error: ConnectionLost) -> None: ...


class Link:
    def __init__(self, transport: Transport) -> None:
        self.listeners: set[Listener] = set()
        self.lost: ConnectionLost | None = None
        self.max_message_bytes: int | None = None
        """The server cannot tell which request an oversized message was, so none is sent."""
        self._transport = transport
        self._pending: dict[int, Settle] = {}
        self._ids = itertools.count(1)
        self._reader = asyncio.create_task(self._read())

    async def call(self, method: str, params: Json, settle: Settle) -> None:
        await self._call(next(self._ids), method, params, settle)

    async def request(self, method: str, params: Json) -> Any:
        reply: asyncio.Future[tuple[Any, HookwellError | None]] = asyncio.Future()

        def settle(result: Any, error: HookwellError | None) -> None:
            if not reply.done():
                reply.set_result((result, error))

        number = next(self._ids)
        try:
            await self._call(number, method, params, settle)
            result, error = await reply
        except asyncio.CancelledError:
            await self.notify("$/cancelRequest", {"id": number})
            raise
        finally:
            self._pending.pop(number, None)
        if error:
            raise error
        return result

    async def notify(self, method: str, params: Json) -> None:
        """On a lost connection this does nothing: the next request reports the loss."""
        if not self.lost:
            with contextlib.suppress(ConnectionLost):
                await self._transport.send(self._encode({}, method, params))

    async def close(self) -> None:
        self._fail(ConnectionLost("the client was closed"))
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await self._transport.close()

    async def _call(self, number: int, method: str, params: Json, settle: Settle) -> None:
        if self.lost:
            raise self.lost
        message = self._encode({"id": number}, method, params)
        self._pending[number] = settle
        try:
            await self._transport.send(message)
        except ConnectionLost as error:
            self._fail(error)

    def _encode(self, head: Json, method: str, params: Json) -> bytes:
        message = {"jsonrpc": "2.0", **head, "method": method, "params": params}
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        # A lone surrogate becomes the JSON escape for itself.
        encoded = text.encode(errors="backslashreplace")
        if (most := self.max_message_bytes) and len(encoded) > most:
            why = f"a message may have {most} bytes"
            raise RpcError({"code": -32001, "message": why, "data": {"code": "message_too_large"}})
        return encoded

    async def _read(self) -> None:
        try:
            while True:
                self._handle(json.loads(await self._transport.receive()))
        except ConnectionLost as error:
            self._fail(error)
        except Exception as error:
            self._fail(ConnectionLost(f"the server sent something that is not JSON-RPC: {error}"))

    def _handle(self, message: Json) -> None:
        if "method" in message:
            for listener in list(self.listeners):
                listener.notified(message["method"], message.get("params", {}))
        elif settle := self._pending.pop(message["id"], None):
            error = RpcError(message["error"]) if "error" in message else None
            settle(message.get("result"), error)

    def _fail(self, error: ConnectionLost) -> None:
        if self.lost:
            return
        self.lost = error
        pending, self._pending = self._pending, {}
        for settle in pending.values():
            settle(None, error)
        for listener in list(self.listeners):
            listener.lost(error)


def given(**params: Any) -> Json:
    """The params that are not `None`."""
    return {name: value for name, value in params.items() if value is not None}


class Connector:
    """Keeps one link open, and opens another when it is lost."""

    PROTOCOL_VERSION = 1

    def __init__(self, dial: Dial) -> None:
        self.server: Json = {}
        self.followed: set[str] = set()
        self.is_closed = False
        self._dial = dial
        self._link: Link | None = None
        self._dialling = asyncio.Lock()

    async def link(self) -> Link:
        async with self._dialling:
            if self.is_closed:
                raise ConnectionLost("the client was closed")
            if self._link and self._link.lost:
                lost, self._link = self._link, None
                await lost.close()
            self._link = self._link or await self._connect()
            return self._link

    async def close(self) -> None:
        self.is_closed = True
        async with self._dialling:
            if self._link:
                await self._link.close()

    async def _connect(self) -> Link:
        link = Link(await self._dial())
        try:
            hello = {"protocolVersion": self.PROTOCOL_VERSION, "liveAssistantStream": True}
            self.server = await link.request("initialize", hello)
        except BaseException:
            await link.close()
            raise
        link.max_message_bytes = self.server["capabilities"]["limits"].get("messageBytes")
        return link
