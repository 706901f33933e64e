import math

import pytest
from optuna.trial import create_trial

from pipeline.base.errors import MunseoError
from pipeline.classify.han import HANSettings
from pipeline.models import MODELS, model_class
from pipeline.training.model import FitContext
from pipeline.training.search import Span
from pipeline.tuning.space import Space
from pipeline.tuning.study import Study, values_of
from pipeline.tuning.trial import Problem, TrialOutcome, run_trial
from pipeline.workspace.editing import read_yaml, set_keys
from tests import toy

FIXED = {"width": 8, "epochs": 6, "patience": 6, "device": "cpu"}
PROBLEM = Problem("bag-of-means", FIXED, toy.documents(60), toy.documents(30, 1), FitContext("ko"))


@pytest.mark.parametrize("name", MODELS)
def test_every_point_of_a_models_space_and_grid_is_a_valid_setting(name):
    kind = model_class(name).settings_class
    assert kind.SPACE
    assert kind.GRID
    for key, values in [*kind.SPACE.items(), *kind.GRID.items()]:
        for value in values:
            assert kind.parse({key: value}, name).model_dump(mode="json")[key] == value


def test_the_users_own_space():
    keys = Space(HANSettings, ["dropout=0.1..0.5", "hidden = 8,16", "learning_rate=1e-4..1e-2"], False).keys
    assert keys == {"dropout": Span(0.1, 0.5), "hidden": [8, 16], "learning_rate": Span(1e-4, 1e-2)}
    for given, message in [
        ("dropuot=1,2", "Did you mean 'dropout'"),
        ("dropout", "LOW"),
        ("dropout=2..1", "LOW"),
    ]:
        with pytest.raises(MunseoError, match=message):
            Space(HANSettings, [given], False)
    with pytest.raises(MunseoError, match="List values"):
        Space(HANSettings, ["dropout=0.1..0.5"], True)


def test_a_trial_is_pruned_or_stopped_or_fails_with_its_reason():
    rivals = [create_trial(value=1, intermediate_values=dict.fromkeys(range(1, 7), 1.0))] * 3
    hopeless = run_trial(PROBLEM, {"learning_rate": 1e-9}, rivals, math.inf)
    assert (hopeless.state, len(hopeless.curve), hopeless.score) == ("pruned", 2, None)
    assert run_trial(PROBLEM, {"learning_rate": 0.05}, [], math.inf).score > 0.9
    assert run_trial(PROBLEM, {}, [], 0).state == "stopped"
    assert "learning_rate" in run_trial(PROBLEM, {"learning_rate": -1}, [], math.inf).error


def test_a_search_closes_in_and_resumes_with_the_trial_that_was_killed(tmp_path):
    def opened():
        return Study(tmp_path / "journal", Space(HANSettings, ["dropout=0.0..0.9"], False), 0)

    study = opened()
    for _ in range(25):
        trial = study.ask([], draw=True)
        study.tell(trial, TrialOutcome(score=-abs(values_of(trial)["dropout"] - 0.3)))
    killed = values_of(study.ask([], draw=True))
    study = opened()
    assert len(study.finished()) == 25
    assert values_of(study.ask([], draw=True)) == killed
    assert values_of(study.complete()[0])["dropout"] == pytest.approx(0.3, abs=0.03)


def test_a_small_space_is_tried_once_and_then_ends(tmp_path):
    study, tried = Study(tmp_path / "journal", Space(HANSettings, ["hidden=1,2,3"], False), 0), []
    while trial := study.ask([{"hidden": 2}], draw=True):
        study.tell(trial, TrialOutcome(score=0.5))
        tried.append(values_of(trial)["hidden"])
    assert (tried[0], sorted(tried)) == (2, [1, 2, 3])


def test_writing_the_winner_changes_one_entry_and_keeps_the_comments(tmp_path):
    lines = [
        "# 머리말",
        "models:",
        "  a: &same {model: han, hidden: 8}  # mine",
        "  b: *same",
        "  c: {x: '007'}  # 끝",
        "",
    ]
    (path := tmp_path / "params.yaml").write_bytes("\r\n".join(lines).encode())
    set_keys(path, "models", "a", {"learning_rate": 2e-05}, ["hidden"])
    set_keys(path, "models", "c", {"pool": [2, 2]}, [])
    assert read_yaml(path)["models"] == {
        "a": {"model": "han", "learning_rate": 2e-05},
        "b": {"model": "han", "hidden": 8},
        "c": {"x": "007", "pool": [2, 2]},
    }
    assert all(comment.encode() + b"\r\n" in path.read_bytes() for comment in ("# 머리말", "# mine", "# 끝"))
