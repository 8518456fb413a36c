"""What an extension asks the host to do."""

from typing import Any, Literal, NewType

Action = NewType("Action", dict[str, Any])
ToolClass = Literal["shell", "read", "write", "network", "other"]


def _action(action: str, **members: object) -> Action:
    given = {name: value for name, value in members.items() if value is not None}
    return Action({"action": action, **given})


def deny(reason: str) -> Action:
    """Stops the call, the message or the finish."""
    return _action("deny", reason=reason)


def ask(reason: str) -> Action:
    """Lets a tool call run only if a person agrees."""
    return _action("ask", reason=reason)


def modify(data: dict[str, Any]) -> Action:
    """Replaces the whole of the event's data. Needs `modify`, and a hook in that role."""
    return _action("modify", data=data)


def inject(text: str, *, key: str | None = None, cooldown_s: int | None = None) -> Action:
    """Gives the model a text before its next step. Needs `inject`.

    An observer's actions with one `key` share a cooldown, and `cooldown_s` overrides the hook's.
    """
    return _action("inject", text=text, key=key, cooldown_s=cooldown_s)


def notify(
    text: str,
    *,
    severity: Literal["info", "warn"] = "info",
    key: str | None = None,
    cooldown_s: int | None = None,
) -> Action:
    """Tells the user something, without blocking."""
    return _action("notify", text=text, severity=severity, key=key, cooldown_s=cooldown_s)


def prepare(
    job: dict[str, Any], *, key: str | None = None, cooldown_s: int | None = None
) -> Action:
    """From an observer: has `Extension.prepare` run `job`."""
    return _action("prepare", job=job, key=key, cooldown_s=cooldown_s)


def pin(kind: str, quote: str, seq: int | None = None) -> Action:
    """On `compaction.before`: keeps a quote from the event `seq` through the compaction."""
    return _action("pin", kind=kind, quote=quote, seq=seq)


def summary(text: str) -> Action:
    """On `compaction.before`: supplies the summary."""
    return _action("summary", text=text)


def register_tool(
    name: str, description: str, input_schema: dict[str, Any], tool_class: ToolClass = "other"
) -> Action:
    """At `activate`: offers a tool beside those of the manifest."""
    tool = {"name": name, "description": description, "input_schema": input_schema}
    return _action("register_tool", **tool, **{"class": tool_class})
