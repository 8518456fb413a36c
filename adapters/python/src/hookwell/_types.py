"""The shapes on the wire. `hookwell schema` prints them all."""

from dataclasses import dataclass
from typing import Any, Literal, Self

Json = dict[str, Any]
Decision = Literal["allow", "ask", "deny"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What the gates made of an event."""

    seq: int
    decision: Decision
    """`allow` means no objection: it is not a permission."""
    reason: str | None
    """Safe to show to the model."""
    by: str | None
    inject: list[str]
    """Texts to add to the model's context."""
    notices: list[Json]
    """Messages for people."""
    failures: list[Json]
    data: Json | None
    """The event's data, if a gate modified it."""
    question_id: str | None
    """Comes with `ask`."""
    raw: Json
    """All that the server sent."""

    @classmethod
    def from_json(cls, raw: Json) -> Self:
        return cls(
            seq=raw["seq"],
            decision=raw["decision"],
            reason=raw.get("reason"),
            by=raw.get("by"),
            inject=raw["inject"],
            notices=raw["notices"],
            failures=raw["failures"],
            data=raw.get("data"),
            question_id=(raw.get("question") or {}).get("id"),
            raw=raw,
        )
