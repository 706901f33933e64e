"""The result of `munseo evaluate`, in lines for a terminal."""

from collections.abc import Iterator
from typing import Any

from pipeline.base.messages import list_some

Result = dict[str, Any]

_MAX_LISTED = 5
_METRICS = {
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "rougeL": "ROUGE-L",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
}
"""The first that a result has is the one that its `interval` is of."""
_VERDICTS = {
    "held": "held",
    "within_chance": "was missed, but within chance",
    "broken": "is BROKEN",
}


def describe(result: Result) -> Iterator[str]:
    """Yield the lines for all rows, and then those for each part."""
    yield f"{result['model']['name']}, version {result['model']['version']}"
    yield from _describe_rows(result)
    yield from _describe_scores(result)
    if "rouge_unit" in result:
        yield _line("Tokens", result["rouge_unit"])
    for name, part in result.get("by", {}).items():
        yield f"\n{_printable(name)}: {part['rows']:,} rows"
        yield from _describe_scores(part)


def _describe_rows(result: Result) -> Iterator[str]:
    yield _line("Rows", f"{result['rows']:,} scored")
    if result["left_out"]:
        yield _line("Left out", ", ".join(f"{count:,} {why}" for why, count in result["left_out"].items()))
    trained = result["trained_rows"]
    if trained is None:
        yield _line("Trained on", "not known: a package has no record of its training rows")
    elif not trained:
        yield _line("Trained on", "none of them")
    elif "trained on" not in result["left_out"]:
        yield _line(
            "Trained on", f"{trained:,} of them, which flatter the scores (--exclude-trained drops them)"
        )


def _describe_levels(result: Result) -> Iterator[str]:
    if result.get("parent_only"):
        yield _line("Parent only", f"{result['parent_only']:,} rows, which count only down to their parent")
    for level in result.get("levels", []):
        if level["rows"]:
            yield _line(
                "Level", f"{level['level']} ({level['classes']:,} classes): accuracy {level['accuracy']:.1%}"
            )
        if promise := level.get("promise"):
            yield _line("", _describe_promise(promise))


def _describe_scores(result: Result) -> Iterator[str]:
    yield from _describe_levels(result)
    if not result["metrics"]:
        return
    scores = [
        f"{name} {result['metrics'][key]:.1%}" for key, name in _METRICS.items() if key in result["metrics"]
    ]
    scores[0] += f" {_interval(result['interval'])}"
    yield _line("Scores", ", ".join(scores))
    if promise := result.get("promise"):
        yield _line("Precision", _describe_promise(promise))
    if "classes" not in result:
        return

    unknown = result["unknown_classes"]
    if unknown:
        listed = list_some([f"{label} ({count:,})" for label, count in unknown.items()], _MAX_LISTED)
        yield _line("Not in model", f"{sum(unknown.values()):,} labels, which count as errors: {listed}")
    imperfect = [
        (label, each)
        for label, each in result["classes"].items()
        if each["support"] and each["f1"] < 1 and label not in unknown
    ]
    worst = sorted(imperfect, key=lambda pair: (pair[1]["f1"], -pair[1]["support"]))[:_MAX_LISTED]
    yield from _listed(
        "Worst classes",
        [f"{label}: F1 {each['f1']:.1%} on {each['support']:,} rows" for label, each in worst],
    )
    pairs = result["confused"][:_MAX_LISTED]
    yield from _listed(
        "Confusions", [f"{pair['label']} taken for {pair['predicted']}: {pair['rows']:,}" for pair in pairs]
    )


def _describe_promise(promise: Result) -> str:
    target = f"{promise['target'] * 100:g}%"
    if not promise["answers"]:
        return f"no row is automated at {target}"
    return (
        f"{promise['precision']:.1%} {_interval(promise['interval'])} on the {promise['coverage']:.1%} "
        f"that are automated. The promise of {target} {_VERDICTS[promise['verdict']]}."
    )


def _interval(interval: tuple[float, float]) -> str:
    return "(95% interval {:.1%} to {:.1%})".format(*interval)


def _listed(name: str, items: list[str]) -> Iterator[str]:
    for number, item in enumerate(items):
        yield _line("" if number else name, item)


def _line(name: str, value: str) -> str:
    return f"  {name:<15}{_printable(value)}"


def _printable(text: str) -> str:
    """A cell's control characters must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
