"""Promotion, sharing and gc, under the real DVC and MLflow."""

import shutil

import pytest

from tests import toy, webhook
from tests.project import Project

NAME, PROMOTION = "toy-linear", "reports/models/toy-linear/promotion.json"
ALIASED = f"SELECT name FROM runs JOIN tags USING (run_uuid) WHERE key = 'alias' AND name LIKE '{NAME}%'"


def champion(project):
    return project.sql("SELECT version FROM registered_model_aliases WHERE name = ?", NAME)[0][0]


def retrain(project, rows=None, header=("문의내용", "유형"), **settings):
    if rows:
        toy.write_csv(project.root / "문의.csv", rows, header, encoding="cp949")
    with project.params() as params:
        params["models"][NAME].update(settings)
    project.repro()
    return project.json(PROMOTION)


def listed(project):
    return [line.split("\t") for line in project.run("munseo", "versions", NAME).stdout.splitlines()]


def page(project):
    return (project.root / "reports/index.html").read_text(encoding="utf-8")


@pytest.fixture
def project(project):
    with project.params() as params:
        del params["models"]["toy-han"], params["embeddings"]["toy-word2vec"]
    return project


def assert_leads_with(project, champion, latest, outcome):
    """The summary, the page and the terminal describe `champion`, an earlier entry of summary.json."""
    entry = project.json("reports/summary.json")[0]
    described = ("version", "metrics", "held_out", "automation")
    assert [entry.get(key) for key in described] == [champion.get(key) for key in described]
    assert (entry["latest"]["version"], entry["latest"]["outcome"]) == (latest, outcome)
    assert entry["latest"]["held_out"] != entry["held_out"]
    command = f"munseo predict {NAME}@champion FILE --precision 0.95"
    accuracy = f"{champion['held_out']['metrics']['accuracy']:.1%}"
    automated = f"{champion['automation']['coverage']:.0%} can be automated"
    for shown in (page(project), project.run("munseo", "results").stdout):
        assert all(wanted in shown for wanted in (command, accuracy, automated, f"v{latest} "))
    assert f"Its accuracy is {accuracy} on {champion['held_out']['rows']} held-out rows" in page(project)


def test_a_week_in_the_life_of_a_champion(project, tmp_path):
    version_1 = next(entry for entry in project.json("reports/summary.json") if entry["name"] == NAME)
    with webhook.listening() as (project.env["MUNSEO_WEBHOOK"], posts):
        cut = retrain(project, sorted(toy.rows(500), key=lambda row: row[1])[:200])
        assert (cut["promoted"], cut["version"], champion(project)) == (False, 2, 1)
        assert "Version 2 is held" in page(project)
        assert_leads_with(project, version_1, 2, "held")
        assert [post["held"] for post in posts] == [{NAME: cut["guards"]}]
        assert "munseo promote toy-linear@2" in posts[0]["text"]

        # `text` and `clean` change, so the split does too; and two classes are merged.
        with project.params() as params:
            first, second, _ = toy.CUES
            params["datasets"]["toy"].update(
                text=["머리말", "문의내용"], clean={"repeats": 2}, rename={second: first}
            )
        rows = [(f"질문 {i % 7}", *row) for i, row in enumerate(toy.rows(560))]
        changed = retrain(project, rows, ("머리말", "문의내용", "유형"))
        assert (changed["promoted"], changed["guards"], len(posts)) == (True, [], 1)
        assert changed["diff"]["rows_removed"] == changed["diff"]["rows_relabelled"] == 0
        assert "each model read the source in its own way" in changed["changes"][-1]
    del project.env["MUNSEO_WEBHOOK"]
    assert [line[1] for line in listed(project)] == ["promoted", "held", "champion"]
    assert "the champion on" in listed(project)[1][2]
    assert f"'{second}' into '{first}'" in listed(project)[2][2]
    assert "Classes merged or renamed" in page(project)

    project.run("munseo", "rollback", NAME)
    assert project.json("reports/summary.json")[0]["promotion"]["champion"] == champion(project) == 1
    assert "1 is champion again" in page(project)
    assert_leads_with(project, version_1, 3, "rolled back")
    assert project.sql(ALIASED) == [(f"{NAME} v1",)]
    assert "first champion" in project.run("munseo", "rollback", NAME, ok=False).stderr

    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    project.run("git", "commit", "-am", "Roll back")
    project.run("dvc", "push")
    project.run("git", "clone", project.root, tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert clone.repro() <= {"check", f"promote@{NAME}", "report"}
    assert [line[:2] for line in listed(clone)] == [["1", "champion"], ["3", "rolled back"]]
    assert clone.predict(f"{NAME}@champion", ["환불 취소"]) == project.predict(f"{NAME}@1", ["환불 취소"])
    assert_leads_with(clone, version_1, 3, "rolled back")

    project.run("munseo", "promote", f"{NAME}@2")  # the cut was intended after all
    project.run("git", "commit", "-am", "Promote by hand")
    project.run("dvc", "push")
    clone.run("git", "checkout", ".")
    clone.run("git", "pull")
    clone.run("dvc", "pull", "--force")
    assert clone.predict(f"{NAME}@champion", ["환불 취소"]) == project.predict(f"{NAME}@2", ["환불 취소"])

    before = listed(project)
    (project.root / "mlflow.db").unlink()
    assert listed(project) == before
    assert project.repro() - {"report"} == {"check", f"promote@{NAME}"}
    assert champion(project) == 2


def test_a_damaged_champion_is_mended_or_replaced_and_gc_frees_the_rest(project):
    def stored(version):
        run = project.sql("SELECT run_id FROM model_versions WHERE name = ? AND version = ?", NAME, version)
        return next(project.root.glob(f"mlartifacts/*/{run[0][0]}/artifacts/model"))

    def damage(folder):
        weights = folder / "weights.npz"
        half = weights.read_bytes()[:100]
        weights.unlink()
        weights.write_bytes(half)

    damage(stored(1) / "data/munseo")
    worse = retrain(project, max_features=1, letter_ngrams=0, kiwi_vectors=False)
    assert (worse["promoted"], worse["warnings"]) == (False, [])
    assert project.predict(f"{NAME}@champion", ["환불 취소"])[0]["label"] == "교환·반품(단순변심)"

    damage(stored(1) / "data/munseo")
    shutil.rmtree(project.root / f"models/{NAME}@champion")
    replaced = retrain(project, max_features=1000, letter_ngrams=3)
    assert (replaced["promoted"], champion(project)) == (True, 3)
    assert "version 1 are damaged" in replaced["warnings"][0]
    assert "damaged" in project.run("munseo", "rollback", NAME, ok=False).stderr
    assert (stored(2) / "data/munseo/munseo.json").stat().st_nlink == 1
    assert (stored(3) / "python_env.yaml").stat().st_nlink > 1

    def size():
        files = [*project.root.glob("mlartifacts/**/*"), *project.root.glob(".dvc/cache/**/*")]
        return sum({file.stat().st_ino: file.stat().st_size for file in files if file.is_file()}.values())

    before = size()
    plan = project.run("munseo", "gc", "--keep", "1", "--dry-run").stdout
    assert f"Would delete {NAME} versions 2." in plan
    assert size() == before
    assert project.run("munseo", "gc", "--keep", "1").stdout == plan.replace("Would delete", "Deleted")
    promised = sum(float(line.split(" MB")[0].split()[-1]) for line in plan.splitlines()[1:])
    assert (before - size()) / 1e6 == pytest.approx(promised, abs=0.1)
    assert before > size()
    assert [line[0] for line in listed(project)] == ["1", "3"]
    shutil.rmtree(project.root / "models")
    project.run("dvc", "checkout")
    assert project.repro() == {"check"}
    assert project.predict(f"{NAME}@champion", ["환불 취소"])[0]["label"] == "교환·반품(단순변심)"
