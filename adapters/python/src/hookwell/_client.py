from collections.abc import Mapping
from typing import Any, Self

from ._link import Connector, given
from ._session import Session
from ._transport import Dial, Path, Role, dial_process, dial_socket, dial_websocket
from ._types import Json


class Client:
    """A connection to Hookwell, for use with `async with`.

    After a loss the next call connects again. A request that was under way raises
    `ConnectionLost` and is never repeated, since it may have run. Cancelling a call, as
    `asyncio.timeout` does, asks the server to cancel its request.
    """

    def __init__(self, dial: Dial) -> None:
        """Takes a transport of your own. Most callers want `spawn` or `connect`."""
        self._connector = Connector(dial)

    async def __aenter__(self) -> Self:
        await self._connector.link()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def server(self) -> Json:
        """What the server last said of itself and of this caller."""
        return self._connector.server

    async def request(self, method: str, params: Json | None = None) -> Any:
        """Calls any method. Requests for one session run in the order of these calls."""
        return await (await self._connector.link()).request(method, params or {})

    async def open(self, session_id: str) -> Session:
        """Opens a session, creating it if it is new."""
        await self.request("session/open", {"sessionId": session_id})
        return self.session(session_id)

    def session(self, session_id: str) -> Session:
        """Names a session that exists, with no request. A read-only caller follows this way."""
        return Session(session_id, self._connector)

    async def tools(self) -> list[Json]:
        """The tools that the enabled packages offer."""
        return list((await self.request("tool/list"))["tools"])

    async def skills(self, budget: int | None = None) -> str:
        """The listing of skills for a system prompt, in at most `budget` characters."""
        return str((await self.request("skill/preview", given(budget=budget)))["text"])

    async def close(self) -> None:
        """Ends the connection. A server that this client started has sealed its logs and exited."""
        await self._connector.close()


def spawn(
    *,
    binary: Path | None = None,
    home: Path | None = None,
    tenant: str | None = None,
    role: Role | None = None,
    env: Mapping[str, str] | None = None,
) -> Client:
    """Starts `hookwell serve --stdio`, and starts it again if it dies.

    `binary` defaults to `HOOKWELL_BIN`, or else `hookwell` on the `PATH`.
    """
    return Client(dial_process(binary=binary, home=home, tenant=tenant, role=role, env=env))


def connect(url: str, *, token: str) -> Client:
    """Connects to `hookwell serve --listen`, such as `ws://127.0.0.1:7411/rpc`."""
    return Client(dial_websocket(url, token=token))


def connect_socket(path: Path) -> Client:
    """Connects to `hookwell serve --listen unix:PATH`."""
    return Client(dial_socket(path))
