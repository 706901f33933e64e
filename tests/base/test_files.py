import hashlib
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import atomic_file, atomic_folder, keep_drive_letter, write_text
from pipeline.base.locate import Locator
from tests.crawl.site import NewsSite, content, cut_off, status


def test_a_failed_write_leaves_what_was_there(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "file").write_text("old")
    with pytest.raises(KeyError), atomic_file(tmp_path / "folder" / "file") as draft:
        draft.write_text("new")
        raise KeyError
    with pytest.raises(KeyError), atomic_folder(tmp_path / "folder") as draft:
        (draft / "file").write_text("new")
        raise KeyError
    assert [path.name for path in tmp_path.rglob("*")] == ["folder", "file"]
    assert (tmp_path / "folder" / "file").read_text() == "old"


# Replaces a folder and a file, and stops dead before the Nth call that moves or deletes something.
DIES = """
import os, sys
from pathlib import Path
from pipeline.base import files

place, calls = Path(sys.argv[1]), iter(range(int(sys.argv[2])))
if sys.argv[3] == "in steps":
    files._swap = files._swap_in_steps
sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and next(calls, None) is None and os._exit(9))
with files.atomic_file(place / "answers.csv") as file, files.atomic_folder(place / "package") as folder:
    for path in (file, folder / "a", folder / "b"):
        path.write_text("new")
"""


@pytest.mark.parametrize("swap", ["at once", "in steps"])
@pytest.mark.parametrize("calls", range(4))
def test_a_kill_leaves_a_whole_folder_and_the_next_write_clears_up(tmp_path, swap, calls):
    def contents():
        return sorted(path.read_text() for path in (tmp_path / "package").iterdir())

    for name in "ab":
        write_text(tmp_path / "package" / name, "old")
    assert subprocess.run([sys.executable, "-c", DIES, tmp_path, str(calls), swap]).returncode == 9
    if swap == "at once" and sys.platform == "linux":
        assert contents() in (["old", "old"], ["new", "new"])
    write_text(tmp_path / "answers.csv", "later")
    with pytest.raises(KeyError), atomic_folder(tmp_path / "package"):
        raise KeyError
    assert contents() in (["old", "old"], ["new", "new"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answers.csv", "package"]


def test_a_mapped_drive_keeps_its_letter():
    mapped, share, local = map(PureWindowsPath, ["Z:/작업", "//nas/team/작업", "C:/작업"])
    assert keep_drive_letter(mapped, share) == mapped
    assert keep_drive_letter(mapped, local) == local


def test_a_url_with_no_checksum_follows_its_file(tmp_path, caplog):
    locate = Locator(tmp_path, tmp_path, refresh=True)
    with NewsSite() as site:
        for route, expected in ((content(b"one"), b"one"), (content(b"two"), b"two"), (status(503), b"two")):
            site.routes["/a.csv"] = route
            assert locate(site.url("/a.csv")).read_bytes() == expected
    assert "copy from before" in caplog.text


def test_a_url_is_fetched_once_and_verified(tmp_path):
    body, locate = "id\tdocument\n1\t좋다\n".encode(), Locator(tmp_path, tmp_path)
    with NewsSite() as site:
        site.routes.update(
            {"/a.txt": content(body), "/cut": cut_off, "/down": status(503), "/gone": status(404)}
        )
        source = f"{site.url('/a.txt')}#sha256={hashlib.sha256(body).hexdigest()}"
        for path, error in (("/a.txt#sha256=00", "checksum"), ("/gone", "404")):
            with pytest.raises(MunseoError, match=error):
                locate(site.url(path))
        for path in ("/cut", "/down"):
            with pytest.raises(TransientError):
                locate(site.url(path))
        assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
        locate(source)
    assert locate(source).read_bytes() == body
