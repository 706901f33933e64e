"""A random sample of the automated requests, by which their precision is measured.

Every request has a fixed random draw, and the queue offers the lowest draws first. So the audits that people
have answered mark a cutoff, and the sample is every request below it whose true label is known. A text that
came a thousand times is answered once, and still weighs a thousand times as much as one that came once.

Some requests below the cutoff stay unanswered: they were skipped, or came after the queue was made. Those whose
truth is known without asking are the familiar ones, so they count only as far as the others were answered.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime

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


def draw(request: Request, seed: int = 0) -> float:
    """A number from 0 to 1 that is as good as random, and the same each time."""
    identity = f"{request.id}\n{request.at.isoformat()}\n{request.text}"
    return xxh3_64_intdigest(identity.encode(errors="replace"), seed) / 2**64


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
    offered = _offered(requests, key_of, audited_at)
    audits = sorted((audited_at[key], draw(request)) for key, request in offered.items())
    cutoff = -1.0
    reached = []
    for request in reversed(requests):
        while audits and audits[-1][0] >= request.at:
            cutoff = max(cutoff, audits.pop()[1])
        if request.automated and draw(request) <= cutoff:
            reached.append(request)
    return reached[::-1]


def fair_sample(
    requests: Sequence[Request],
    key_of: Mapping[str, str],
    audited_at: Mapping[str, datetime],
    known: Container[str],
) -> list[Request]:
    """Select the requests of `below_cutoff` that count. `known` has the keys whose true label is known.

    A request that a reviewer was asked about always counts. Any other known one counts with the probability
    that a question about its version and day was answered.
    """
    reached = below_cutoff(requests, key_of, audited_at)
    asked = set(_offered(reached, key_of, audited_at).values())
    answered = Counter(map(_stratum, asked))
    unanswered = defaultdict(set)
    for request in reached:
        if key_of[request.text] not in known:
            unanswered[_stratum(request)].add(key_of[request.text])

    def counts(request: Request) -> bool:
        stratum = _stratum(request)
        if request in asked or stratum not in unanswered:
            return True
        answered_share = answered[stratum] / (answered[stratum] + len(unanswered[stratum]))
        return draw(request, seed=1) < answered_share

    return [request for request in reached if key_of[request.text] in known and counts(request)]


def _offered(
    requests: Sequence[Request], key_of: Mapping[str, str], audited_at: Mapping[str, datetime]
) -> dict[str, Request]:
    """For each audited text, the request that put it in the queue: the one with the lowest draw."""
    candidates = defaultdict(list)
    for request in requests:
        key = key_of[request.text]
        if request.automated and key in audited_at and request.at <= audited_at[key]:
            candidates[key].append(request)
    return {key: min(found, key=draw) for key, found in candidates.items()}


def _stratum(request: Request) -> tuple[str, str, date]:
    return request.model, request.version, request.at.date()
