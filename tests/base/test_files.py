import hashlib

import pytest

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.files import atomic_file, atomic_folder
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
