"""A served model's answers and feedback, as lines of the request log. The model's masks apply to all of it."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from pipeline.runtime.drift import low_confidence
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.serving.protocol import Query, RowId
from pipeline.text.clean import MASKS, half_width, masked
from pipeline.text.labels import join_labels
from pipeline.traffic.log import FORMAT, Feedback

_json = json.JSONEncoder(ensure_ascii=False).encode
_json_lines = json.JSONEncoder(ensure_ascii=False, separators=("\n", ":")).encode
_MAX_MASKED = 320  # characters, of the longest e-mail address
_REVIEW_FIELD = {None: "", True: ', "needs_review": true', False: ', "needs_review": false'}
_LOW_FIELD = {False: "", True: ', "low_confidence": true'}


class LogLines:
    def __init__(self, model: TrainedModel, name: str, version: str) -> None:
        self._masks = [mask for setting, mask in MASKS.items() if getattr(model.text.cleaning, setting)]
        self._low_confidence = low_confidence(model.curve) if model.curve else 0.0
        self._origin = {"model": name, "version": version, "precision": model.precision}
        self._classes = set(getattr(model.model, "labels", []))

    def of_answers(
        self, queries: Sequence[Query], texts: Sequence[str], answers: Sequence[Prediction]
    ) -> bytes:
        """The lines for cleaned texts. They are put together by hand, which is several times as fast as from dicts."""
        start = _json({"format": FORMAT, "at": datetime.now(UTC).isoformat(), **self._origin})[:-1]
        ids = [str(query.id) if query.has_our_id else self._stored_id(query.id) for query in queries]
        rows = zip(_each_as_json(ids), _each_as_json(texts), self._answer_fields(answers), strict=True)
        lines = [f'{start}, "id": {id_}, "text": {text}, {answer}}}\n' for id_, text, answer in rows]
        return "".join(lines).encode(errors="replace")

    def of_feedback(self, ids: Sequence[RowId], labels: Sequence[list[str]]) -> bytes:
        """The lines for the true labels of these ids."""
        now = datetime.now(UTC)
        cells = [join_labels(map(self._masked_label, names)) for names in labels]
        lines = [
            Feedback(self._stored_id(id_), now, cell).line() for id_, cell in zip(ids, cells, strict=True)
        ]
        return "".join(lines).encode(errors="replace")

    def shortened(self, text: str, length: int) -> str:
        """Cut a raw text, though not within what a mask hides: half of that would escape the mask."""
        start = half_width(text[: length + _MAX_MASKED])
        for pattern, _ in self._masks:
            nearby = pattern.finditer(start, max(length - _MAX_MASKED, 0))
            length = next((match.start() for match in nearby if match.start() < length < match.end()), length)
        return text[:length]

    def _answer_fields(self, answers: Sequence[Prediction]) -> list[str]:
        if "label" not in answers[0]:
            return [f'"title": {_json(self._masked(answer["title"]))}' for answer in answers]
        if "labels" in answers[0]:
            labels = [_json(answer["labels"]) for answer in answers]
        else:
            labels = _each_as_json([answer["label"] for answer in answers])
        return [
            f'"label": {label}, "confidence": {answer["confidence"]:.6f}'
            f"{_LOW_FIELD[answer['confidence'] < self._low_confidence]}{_REVIEW_FIELD[answer.get('needs_review')]}"
            for label, answer in zip(labels, answers, strict=True)
        ]

    def _stored_id(self, id_: RowId | None) -> str:
        """An id as text, so that 7, 7.0 and "7" are one. One that a mask would hide is stored as its hash."""
        name = str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_)
        return name if self._masked(name) == name else _hashed(name)

    def _masked_label(self, label: str) -> str:
        return label if label in self._classes else self._masked(label)

    def _masked(self, text: str) -> str:
        for pattern, replacement in self._masks:
            text = masked(text, pattern, replacement)
        return text


def _each_as_json(strings: Sequence[str]) -> list[str]:
    """Encode many strings in one call. No encoded string holds a line break, so that can part them."""
    return _json_lines(strings)[1:-1].split("\n")


def _hashed(name: str) -> str:
    return "sha256:" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
