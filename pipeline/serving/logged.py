"""A served model's answers and feedback, as lines of the request log. The model's masks apply to all of it."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from pipeline.runtime.drift import low_confidence
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction
from pipeline.serving.protocol import RowId
from pipeline.text.clean import MASKS
from pipeline.text.labels import join_labels
from pipeline.traffic.log import FORMAT, Feedback

_json = json.JSONEncoder(ensure_ascii=False).encode


class LogLines:
    def __init__(self, model: TrainedModel, name: str, version: str) -> None:
        self._masks = [mask for setting, mask in MASKS.items() if getattr(model.text.cleaning, setting)]
        self._low_confidence = low_confidence(model.curve) if model.curve else 0.0
        self._origin = {"model": name, "version": version, "precision": model.precision}
        self._label_json = {label: _json(label) for label in getattr(model.model, "labels", [])}

    def of_answers(self, ids: Sequence[RowId], texts: Sequence[str], answers: Sequence[Prediction]) -> bytes:
        """The lines for cleaned texts. They are put together by hand, which is several times as fast as from dicts."""
        start = _json({"format": FORMAT, "at": datetime.now(UTC).isoformat(), **self._origin})[:-1]
        lines = [
            f'{start}, "id": {_json(id_)}, "text": {_json(text)}, {self._answer(answer)}}}\n'
            for id_, text, answer in zip(self._stored_ids(ids), texts, answers, strict=True)
        ]
        return "".join(lines).encode(errors="replace")

    def of_feedback(self, ids: Sequence[RowId], labels: Sequence[list[str]]) -> bytes:
        """The lines for the true labels of these ids."""
        now = datetime.now(UTC)
        cells = [join_labels(map(self._masked_label, names)) for names in labels]
        lines = [
            Feedback(id_, now, cell).line() for id_, cell in zip(self._stored_ids(ids), cells, strict=True)
        ]
        return "".join(lines).encode(errors="replace")

    def _answer(self, answer: Prediction) -> str:
        if "label" not in answer:
            return f'"title": {_json(self._masked(answer["title"]))}'
        label = _json(answer["labels"]) if "labels" in answer else self._label_json[answer["label"]]
        fields = f'"label": {label}, "confidence": {answer["confidence"]:.6f}'
        if answer["confidence"] < self._low_confidence:
            fields += ', "low_confidence": true'
        if "needs_review" in answer:
            fields += ', "needs_review": true' if answer["needs_review"] else ', "needs_review": false'
        return fields

    def _stored_ids(self, ids: Sequence[RowId]) -> list[str]:
        """Ids as text, so that 7, 7.0 and "7" are one. One that a mask would hide is stored as its hash."""
        names = [str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_) for id_ in ids]
        together = "\n".join(names)
        if self._masked(together) == together:
            return names
        return [name if self._masked(name) == name else _hashed(name) for name in names]

    def _masked_label(self, label: str) -> str:
        return label if label in self._label_json else self._masked(label)

    def _masked(self, text: str) -> str:
        for pattern, replacement in self._masks:
            text = pattern.sub(replacement, text)
        return text


def _hashed(name: str) -> str:
    return "sha256:" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
