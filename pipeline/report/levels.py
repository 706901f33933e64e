"""A model's figures at each level of its tree of labels."""

from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import MIN_ROWS, Result
from pipeline.runtime.level_scores import score_levels
from pipeline.runtime.levels import Levels
from pipeline.runtime.precision import PrecisionCurve
from pipeline.text.tree import join_path


def add_levels(model: Result) -> None:
    """Give a classifier with a tree, and with enough held-out rows, its `levels` and its classes' `paths`.

    Each level has its held-out `accuracy`, its `coverage` at the entry's precision, and its `test_accuracy`.
    Where `evaluate` has measured that precision, it also has `test_coverage` and `test_precision`.
    """
    if "answers" not in model or model["held_out"]["rows"] < MIN_ROWS:
        return
    levels = Levels.load(model["model_folder"])
    if levels is None:
        return
    precision = model["automation"]["precision"]
    curve = PrecisionCurve(**model["precision_curve"])
    sure_lengths = levels.sure_lengths(levels.held_out, precision, curve)
    truth = [levels.tree.path(label) for label in model["answers"].truth]
    answers = [levels.tree.path(label) for label in model["answers"].predicted]
    on_test = model.get("test_levels", {})
    model["paths"] = {label: join_path(path) for label, path in levels.tree.paths.items()}
    model["levels"] = []
    for score in score_levels(levels.tree, truth, answers, sure_lengths):
        test = on_test.get(score.level, {})
        automated = test.get("automated", {}).get(str(precision), {})
        model["levels"].append(
            {
                "level": score.level,
                "classes": score.classes,
                "accuracy": score.accuracy,
                "coverage": score.coverage,
                "test_accuracy": test.get("accuracy"),
                "test_coverage": automated.get("coverage"),
                "test_precision": automated.get("precision"),
            }
        )


def levels_text(model: Result) -> Phrase:
    """Say how much more can be automated at the top level than at the leaves."""
    top, leaves = model["levels"][0], model["levels"][-1]
    return say(
        "At {0:.1%} precision, {1:.0%} of rows can go to their {2} with no review, and {3:.0%} to their {4}.",
        "정밀도 {0:.1%} 기준으로 {2} 단계까지는 {1:.0%}, {4} 단계까지는 {3:.0%}를 검토 없이 처리할 수 있습니다.",
        model["automation"]["precision"],
        top["coverage"],
        top["level"],
        leaves["coverage"],
        leaves["level"],
    )
