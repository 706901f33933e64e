from pipeline.base.walk import data_files
from tests.corpus.support import save

WORKSPACE = [
    "corrections/d.csv",
    "dvc.yaml",
    "params.yaml",
    "dvc.lock",
    "mlflow.db",
    "models/a/x.json",
    "data/prepared/d/x.csv",
]


def walked(folder, names, start="."):
    for name in names:
        save(folder / name, "x")
    return [path.relative_to(folder).as_posix() for path in data_files(folder / start)]


def test_junk_is_left_out_and_the_rest_is_sorted(tmp_path):
    junk = ["~$b.xlsx", ".DS_Store", ".git/config", "a/Thumbs.db", "__MACOSX/b.xlsx"]
    assert walked(tmp_path, ["b.xlsx", *junk, "a/z.txt", "a.txt"]) == ["a/z.txt", "a.txt", "b.xlsx"]


def test_a_file_gives_itself_whatever_its_name(tmp_path):
    assert walked(tmp_path, [".a.csv"], ".a.csv") == [".a.csv"]


def test_a_workspace_inside_the_folder_is_left_out(tmp_path):
    assert walked(tmp_path, ["a.csv", "ws/notes.txt", *(f"ws/{name}" for name in WORKSPACE)]) == ["a.csv"]


def test_a_folder_that_is_the_workspace_gives_only_the_users_files(tmp_path):
    own = ["a/models/1.txt", "a.csv", "data/b.csv"]
    assert walked(tmp_path, [*own, *WORKSPACE]) == own
    assert walked(tmp_path, [], "data") == ["data/b.csv"]
    assert walked(tmp_path, [], "data/prepared") == ["data/prepared/d/x.csv"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    save(tmp_path / "elsewhere" / "b.txt", "x")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in" / "up").symlink_to(tmp_path / "in")
    (tmp_path / "in" / "broken").symlink_to(tmp_path / "gone")
    assert walked(tmp_path, [], "in") == ["in/link/b.txt"]
