"""The three ways to reach a server."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Literal, Protocol

from ._errors import ConnectionLost, Refused

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

Path = str | os.PathLike[str]
Role = Literal["read-only", "runtime", "admin"]

# A reply can hold a whole session.
_LONGEST_LINE = 1 << 30


class Transport(Protocol):
    """Carries whole messages. `send` and `receive` raise `ConnectionLost` when it has ended."""

    async def send(self, message: bytes) -> None: ...
    async def receive(self) -> bytes | str: ...
    async def close(self) -> None: ...


Dial = Callable[[], Awaitable[Transport]]
"""Opens a transport. The client calls it again after a lost connection."""


class _Lines:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def send(self, message: bytes) -> None:
        try:
            self._writer.write(message + b"\n")
            await self._writer.drain()
        except OSError as error:
            raise ConnectionLost(f"lost the connection to Hookwell: {error}") from error

    async def receive(self) -> bytes:
        try:
            return await self._reader.readuntil()
        except (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
            raise ConnectionLost(f"lost the connection to Hookwell: {await self._why()}") from error

    async def close(self) -> None:
        self._writer.close()
        with contextlib.suppress(OSError):
            await self._writer.wait_closed()

    async def _why(self) -> str:
        return "the server closed it"


class _Child(_Lines):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None and process.stdin is not None
        super().__init__(process.stdout, process.stdin)
        self._process = process

    async def close(self) -> None:
        self._writer.close()
        # The server exits only once it has written all that it owes.
        while await self._reader.read(1 << 16):
            pass
        await self._process.wait()

    async def _why(self) -> str:
        await self.close()
        return f"it exited with status {self._process.returncode}"


class _WebSocket:
    def __init__(self, socket: "ClientConnection", closed: type[Exception]) -> None:
        self._socket = socket
        self._closed = closed

    async def send(self, message: bytes) -> None:
        try:
            await self._socket.send(message, text=True)
        except self._closed as error:
            raise ConnectionLost(f"lost the connection to Hookwell: {error}") from error

    async def receive(self) -> bytes | str:
        try:
            return await self._socket.recv()
        except self._closed as error:
            raise ConnectionLost(f"lost the connection to Hookwell: {error}") from error

    async def close(self) -> None:
        await self._socket.close()


def dial_process(
    *,
    binary: Path | None = None,
    home: Path | None = None,
    tenant: str | None = None,
    role: Role | None = None,
    env: Mapping[str, str] | None = None,
) -> Dial:
    program = binary or os.environ.get("HOOKWELL_BIN") or "hookwell"
    options = {"home": home, "tenant": tenant, "role": role}
    flags = [f"--{name}={os.fspath(value)}" for name, value in options.items() if value]

    async def dial() -> Transport:
        pipe = asyncio.subprocess.PIPE
        command = [program, "serve", "--stdio", *flags]
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, env=env, limit=_LONGEST_LINE
            )
        except OSError as error:
            raise ConnectionLost(
                f"cannot start {program}: {error.strerror}; install it, or set HOOKWELL_BIN"
            ) from error
        return _Child(process)

    return dial


def dial_socket(path: Path) -> Dial:
    async def dial() -> Transport:
        try:
            return _Lines(*await asyncio.open_unix_connection(path, limit=_LONGEST_LINE))
        except OSError as error:
            raise ConnectionLost(f"cannot connect to {path}: {error}") from error

    return dial


def dial_websocket(url: str, *, token: str) -> Dial:
    # Imported here so that the other transports start faster.
    from websockets.asyncio.client import connect
    from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

    async def dial() -> Transport:
        headers = {"Authorization": f"Bearer {token.strip()}"}
        try:
            socket = await connect(url, additional_headers=headers, max_size=None, compression=None)
        except InvalidStatus as error:
            status, body = error.response.status_code, error.response.body
            failure = Refused if status in (401, 403) else ConnectionLost
            why = bytes(body).decode(errors="replace").strip()
            raise failure(f"{url} answered with status {status}: {why}") from error
        except (OSError, InvalidHandshake) as error:
            raise ConnectionLost(f"cannot connect to {url}: {error}") from error
        return _WebSocket(socket, ConnectionClosed)

    return dial
