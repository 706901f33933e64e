"""Match feedback to the requests that it is about."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pipeline.traffic.log import Feedback, Log, Request


@dataclass
class MatchedFeedback:
    by_request: dict[Request, Feedback] = field(default_factory=dict)
    """Each request's newest feedback."""
    unknown_ids: list[str] = field(default_factory=list)
    reused_ids: list[str] = field(default_factory=list)
    """Ids that stood for several texts when their feedback came, so that nobody can tell which was meant."""


def match_feedback(log: Log) -> MatchedFeedback:
    """Find the request of each piece of feedback. Feedback that is sent again changes nothing."""
    wanted = {feedback.id for feedback in log.feedback}
    requests_of: dict[str, list[Request]] = defaultdict(list)
    for request in log.requests:
        if request.id in wanted:
            requests_of[request.id].append(request)

    by_request = {}
    unknown, reused = set(), set()
    for feedback in log.feedback:
        requests = requests_of[feedback.id]
        # If none came before it, the clocks of two machines differ.
        meant = [request for request in requests if request.at <= feedback.at] or requests
        if not meant:
            unknown.add(feedback.id)
        elif len({request.text for request in meant}) > 1:
            reused.add(feedback.id)
        else:
            by_request[meant[0]] = feedback
    return MatchedFeedback(by_request, sorted(unknown), sorted(reused))


def majority(votes: list[tuple[Request, str]]) -> str:
    """The label that most of a text's requests were given. In a tie, the latest request's."""
    latest_first = sorted(votes, key=lambda vote: (vote[0].at, vote[0].id), reverse=True)
    return Counter(label for _, label in latest_first).most_common(1)[0][0]
