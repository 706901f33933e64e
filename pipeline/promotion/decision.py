"""A decision on one version, as promotion.json and the version's tags in MLflow hold it."""

import json
from dataclasses import dataclass, field
from typing import Any

from pipeline.base.messages import add_to_table, restore_messages

_LISTS = ("guards", "changes", "drift")


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str
    guards: list[str] = field(default_factory=list)
    """What each tripped guard found. With any, the champion is held and somebody must look."""
    changes: list[str] = field(default_factory=list)
    """The data diff, in words."""
    drift: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What went wrong on this run without holding the champion."""
    diff: dict[str, Any] = field(default_factory=dict)
    shortfall: float = 0.0
    """By how much it scored below the champion. Only a promoted version's is stored as a tag."""

    @property
    def outcome(self) -> str:
        """`promoted`; `held`, if a guard tripped; or `refused`, if it lost the comparison."""
        if self.promoted:
            return "promoted"
        return "held" if self.guards else "refused"

    def tags(self) -> dict[str, object]:
        return {
            "promotion": self.outcome,
            "reason": self.reason,
            "shortfall": self.shortfall if self.promoted and self.shortfall else None,
            **{name: "\n".join(getattr(self, name)) or None for name in _LISTS},
            "messages": add_to_table("{}", self.reason, *self.guards, *self.changes, *self.drift),
        }

    @classmethod
    def recalled(cls, promoted: bool, reason: str, tags: dict[str, str]) -> "Decision":
        """A decision that stands, with what was found when it was made."""
        sentences = restore_messages(
            {
                "reason": reason,
                "changes": tags.get("changes", "").splitlines(),
                "drift": tags.get("drift", "").splitlines(),
                "messages": json.loads(tags.get("messages", "{}")),
            }
        )
        return cls(promoted, shortfall=float(tags.get("shortfall", 0)), **sentences)
