"""Uses every export and import of the Python SDK."""

import random
from typing import Any

import hookwell_guest as sdk
from hookwell_guest import Action, Context, Event, files, history, http, secrets, state


def crash_deep_down() -> None:
    raise ValueError("as asked")


def use_files(folder: str) -> object:
    path = folder + "/a.txt"
    files.write(path, "é")
    text = files.read(path).decode()
    entries = [(entry.name, entry.size) for entry in files.entries(folder)]
    files.remove(path)
    try:
        files.read(path)
    except sdk.Refusal as refusal:
        return {"text": text, "entries": entries, "after": refusal.kind}
    return None


def attempt(what: str, at: str) -> object:
    if what == "state":
        state.set("a", {"n": [1]})
        state.set("b", 2)
        state.remove("b")
        return {"value": state.get("a"), "keys": state.keys(), "gone": state.get("b") is None}
    if what == "history":
        return [past.event.text for past in history.read(["user.message"], before=1000)]
    if what == "files":
        return use_files(at)
    if what == "http":
        token = [http.Credential(secrets.open("TOKEN"))]
        response = http.send(at, method="POST", headers={"x-a": "b"}, body="é", credentials=token)
        return {"status": response.status, "json": response.json()}
    if what == "random":
        earlier, drawn = state.get("drawn"), random.random()
        state.set("drawn", drawn)
        return bool(earlier == drawn)
    sdk.log.warn("about to crash")
    crash_deep_down()
    return None


class Conformance(sdk.Extension):
    def activate(self, context: Context) -> list[Action]:
        return [sdk.register_tool("try", "Tries a capability", {"type": "object"})]

    def gate(self, event: Event, context: Context) -> list[Action]:
        if context.tool_class != "shell":
            return []
        output = (event.text or "").upper()
        return [sdk.modify({**event.data, "output": output}), sdk.inject(f"after {event.tool}")]

    def observe(self, event: Event, context: Context) -> list[Action]:
        return [sdk.prepare({"text": event.text})]

    def prepare(self, job: Any, context: Context) -> list[Action]:
        return [sdk.notify(f"prepared {job['text']}", severity="warn")]

    def call_tool(self, name: str, input: Any, context: Context) -> sdk.ToolOutput:
        return sdk.ToolOutput(attempt(input["do"], input.get("at", "")))


extension = Conformance()
