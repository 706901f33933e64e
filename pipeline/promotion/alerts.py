"""What people must be told of the decisions in promotion.json."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Alerts:
    """Each field is by entry."""

    held: dict[str, list[str]] = field(default_factory=dict)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    changes: dict[str, list[str]] = field(default_factory=dict)
    _sentences: list[str] = field(default_factory=list)

    def add(self, name: str, promotion: dict[str, Any], is_new: bool = True) -> None:
        """A hold is told for as long as it lasts, and a warning once."""
        if guards := promotion.get("guards"):
            self.held[name] = guards
            self.changes[name] = promotion["changes"]
            self._sentences += [
                f"{name} version {promotion['version']} is held, and {promotion['champion']} stays champion.",
                *guards,
                *promotion["changes"],
                f"If this is intended, run `munseo promote {name}@{promotion['version']}`.",
            ]
        if is_new and (warnings := promotion.get("warnings")):
            self.warnings[name] = warnings
            self._sentences += [f"{name}: {warning}" for warning in warnings]

    def text(self) -> str:
        """Empty if all is well."""
        return " ".join(self._sentences)

    def fields(self) -> dict[str, object]:
        """For the webhook."""
        return {"held": self.held, "warnings": self.warnings, "changes": self.changes}
