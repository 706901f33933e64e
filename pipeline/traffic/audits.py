"""A random sample of the automated requests, by which their precision is measured.

Every request has a fixed random draw, and the queue offers the lowest draws first. So the audits that people
have answered mark a cutoff, and the sample is every request below it whose true label is known. A text that
came a thousand times is answered once, and still weighs a thousand times as much as one that came once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from xxhash import xxh3_64_intdigest

from pipeline.traffic.log import Request


@dataclass(frozen=True)
class Audit:
    """An automated request of the sample. Labels are under today's names."""

    request: Request
    key: str
    """Of its text's row."""
    truth: str
    is_right: bool


def draw(request: Request) -> float:
    """A number from 0 to 1 that is as good as random, and the same each time."""
    identity = f"{request.id}\n{request.at.isoformat()}\n{request.text}"
    return xxh3_64_intdigest(identity.encode(errors="replace")) / 2**64


def audit_order(requests: Sequence[Request], key_of: Mapping[str, str]) -> list[str]:
    """The keys of the automated requests' texts, each once, in the order in which to audit them."""
    automated = sorted((request for request in requests if request.automated), key=draw)
    return list(dict.fromkeys(key_of[request.text] for request in automated))


def below_cutoff(
    requests: Sequence[Request], key_of: Mapping[str, str], audited_at: Mapping[str, datetime]
) -> list[Request]:
    """Select the automated requests that the audits so far have reached.

    Args:
        requests: In order of time, like the result.
        key_of: The key of each request's text.
        audited_at: When each audit was answered, by key. It reaches only the requests that came before that.
    """
    automated = [(request, draw(request)) for request in requests if request.automated]
    lowest_draw: dict[str, float] = {}
    for request, number in automated:
        key = key_of[request.text]
        if key in audited_at and request.at <= audited_at[key]:
            lowest_draw[key] = min(number, lowest_draw.get(key, 1.0))

    audits = sorted((audited_at[key], number) for key, number in lowest_draw.items())
    cutoff = -1.0
    reached = []
    for request, number in reversed(automated):
        while audits and audits[-1][0] >= request.at:
            cutoff = max(cutoff, audits.pop()[1])
        if number <= cutoff:
            reached.append(request)
    return reached[::-1]
