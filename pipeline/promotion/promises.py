"""Whether a new champion can still promise the precision that the one before it did."""

from collections.abc import Iterable, Iterator

from pipeline.base.messages import message
from pipeline.runtime.precision import PrecisionCurve


def lost_promises(new: PrecisionCurve, old: PrecisionCurve, targets: Iterable[float]) -> Iterator[str]:
    """Warn of each target precision at which the old champion automated answers, and the new one automates none."""
    for target in sorted(set(targets)):
        if old.coverage(target) and not new.coverage(target):
            yield message(
                "promise_lost",
                "The previous champion automated {coverage:.0%} at a precision of {target:.1%}. This version can "
                "promise at most {highest:.1%}, so there every answer would need review. Ask for less, or answer "
                "more audits before you ship it.",
                coverage=old.coverage(target),
                target=target,
                highest=new.highest(),
            )
