"""Denies the shell commands that the setting `blocked` names."""

from hookwell_guest import Action, Context, Event, Extension, deny, state


class Guard(Extension):
    def gate(self, event: Event, context: Context) -> list[Action]:
        command = event.command or ""
        found = next((text for text in context.settings["blocked"] if text in command), None)
        if found is None:
            return []
        attempt = state.get("attempts", 0) + 1
        state.set("attempts", attempt)
        return [deny(f"{found} is blocked here (attempt {attempt})")]


extension = Guard()
