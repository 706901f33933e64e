"""Which tab is showing which row, so that two people don't get the same one."""

import time
from dataclasses import dataclass
from threading import Lock

from pipeline.review.item import Item

LEASE_SECONDS = 600
"""A row that a tab has shown for this long may go to another."""


@dataclass(frozen=True)
class Lease:
    key: str
    since: float


class Leases:
    """Each tab holds one row."""

    def __init__(self) -> None:
        self._by_tab: dict[str, Lease] = {}
        self._lock = Lock()

    def take(self, tab: str, waiting: list[Item], wanted: str | None) -> Item | None:
        """Choose a row for a tab, in place of the one that it held.

        Args:
            tab: The tab's id.
            waiting: The rows to choose from, most urgent first.
            wanted: The key of the row that the tab gets if it still waits.

        Returns:
            The wanted row, or else the first that no other tab holds. If others hold all, the one held longest,
            whose tab may have been left open. None if no row waits.
        """
        with self._lock:
            now = time.monotonic()
            self._by_tab = {
                other: lease
                for other, lease in self._by_tab.items()
                if other != tab and now - lease.since < LEASE_SECONDS
            }
            if not waiting:
                return None
            held_since = {lease.key: lease.since for lease in self._by_tab.values()}
            candidates = [item for item in waiting if item.row.key == wanted]
            candidates += [item for item in waiting if item.row.key not in held_since]
            item = candidates[0] if candidates else min(waiting, key=lambda item: held_since[item.row.key])
            self._by_tab[tab] = Lease(item.row.key, now)
            return item

    def release(self, tab: str) -> None:
        """Free the row of a tab that has closed."""
        with self._lock:
            self._by_tab.pop(tab, None)
