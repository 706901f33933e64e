"""Munseo's Prefect flow. The only package that imports Prefect.

>>> from flows import munseo_flow
>>> munseo_flow("/path/to/workspace")  # doctest: +SKIP
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flows.repro import munseo_flow

__all__ = ["munseo_flow"]


def __getattr__(name: str) -> Any:
    # Prefect reads its settings when it is imported, so that waits until a server has been chosen.
    if name in __all__:
        from flows import repro

        return getattr(repro, name)
    raise AttributeError(f"module 'flows' has no attribute '{name}'")
