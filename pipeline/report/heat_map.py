"""An explanation laid over the text that it explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from pipeline.report.phrases import say
from pipeline.report.templating import render, render_page
from pipeline.text.align import align
from pipeline.text.explanation import Explanation


class Piece(NamedTuple):
    text: str
    strength: float
    """From -1 to 1."""


@dataclass(frozen=True)
class ShadedSentence:
    strength: float
    """The sentence's weight, as a share of the greatest."""
    pieces: list[Piece]
    """The sentence's own text: its words, and what lies between them."""


def shade(explanation: Explanation) -> list[ShadedSentence]:
    """Cut each sentence into shaded pieces.

    A word's attention is scaled by the square root of its sentence's, so that words of weak sentences still show.
    """
    text = explanation.text
    scales = [w**0.5 if explanation.method == "attention" else 1.0 for w in explanation.sentence_weights]
    strengths = [
        [w * scale for w in weights] for weights, scale in zip(explanation.word_weights, scales, strict=True)
    ]
    top_word = max(map(abs, chain(*strengths)), default=0.0) or 1.0
    top_sentence = max(explanation.sentence_weights, default=0.0) or 1.0
    spans = iter(align(text, list(chain(*explanation.sentences))))
    position = 0
    lines = []
    for weight, row in zip(explanation.sentence_weights, strengths, strict=True):
        pieces = []
        for (start, end), strength in zip(islice(spans, len(row)), row, strict=True):
            pieces += [Piece(text[position:start], 0.0), Piece(text[start:end], strength / top_word)]
            position = end
        lines.append(ShadedSentence(weight / top_sentence, [piece for piece in pieces if piece.text]))
    if lines and text[position:]:
        lines[-1].pieces.append(Piece(text[position:], 0.0))
    return lines


def heat_map_fragment(explanation: Explanation, true_label: str | None = None) -> str:
    """Make one heat map, as HTML for a page of the report. `true_label` is shown beside the model's answer."""
    return render(
        "heat_map.html.j2", explanation=explanation, lines=shade(explanation), true_label=true_label
    )


def heat_map_page(explanations: list[Explanation], true_labels: Sequence[str | None] = ()) -> str:
    """Make a whole HTML page of heat maps, with each text's true label if those are known."""
    return render_page(
        "heat_maps.html.j2",
        say("Heat maps", "판단 근거"),
        "en",
        fragments=[heat_map_fragment(each, label) for each, label in zip_longest(explanations, true_labels)],
    )
