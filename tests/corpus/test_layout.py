import bz2
import errno
import gzip
import io
import lzma
import os
import shutil
import tarfile
import zipfile

import pytest

from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.locate import Locator
from pipeline.corpus.guess import look, parts_by_name
from tests.corpus.support import HEADER, ROWS, as_csv, entry, items, labelled, pairs, prepared, save

DATA = as_csv([HEADER, *ROWS]).encode("cp949")


def tree(folder, names):
    for name in names:
        save(folder / name, f"the text of {name}")
    return folder


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_compressed(tmp_path, suffix, codec):
    packed = codec.compress(DATA)
    assert pairs(save(tmp_path / f"a.csv.{suffix}", packed)) == ROWS
    with pytest.raises(MunseoError, match="damaged"):
        pairs(save(tmp_path / f"cut.csv.{suffix}", packed[:-20]))


@pytest.mark.parametrize("kind", [None, "zip", "tar", "gztar", "xztar"])
def test_a_folder_per_class_with_parts(tmp_path, kind):
    names = ["train/배송/1.txt", "train/환불/2.txt", "train/unsup/3.txt", "test/배송/4.txt"]
    litter = ["README", "words.vocab", "train/urls.txt", "train/배송/.DS_Store", "__MACOSX/x/1.txt"]
    path = tree(tmp_path / "set", names + litter)
    if kind:
        path = tmp_path / shutil.make_archive(str(path), kind, tmp_path, "set")
    found = [(item.part, item.label) for item in items(path)]
    assert found == [("train", None), ("train", "배송"), ("train", "환불"), ("test", "배송")]


def test_classes_may_be_named_like_parts(tmp_path):
    found = items(tree(tmp_path / "set", ["train/1", "bus/2", "test/3"]))
    assert [(item.label, item.part) for item in found] == [("bus", None), ("test", None), ("train", None)]


def test_loose_text_files_are_unlabelled_documents(tmp_path):
    save(tmp_path / "set/a.txt", "Headline\n\nBody one.\nBody two.")
    save(tmp_path / "set/b.txt", "Other\nIt cost £5.", "latin-1")
    assert pairs(tmp_path / "set") == [["Headline\nBody one.\nBody two.", None], ["Other\nIt cost £5.", None]]
    assert [(i.title, i.text) for i in items(tmp_path / "set", title="first-line")][1] == (
        "Other",
        "It cost £5.",
    )


def test_tables_in_a_folder(tmp_path):
    for name in ("train.csv", "test.csv"):
        save(tmp_path / "set" / name, DATA)
    tree(tmp_path / "set", ["classes.txt", "readme.txt"])
    assert [item.part for item in items(tmp_path / "set")] == ["test"] * 4 + ["train"] * 4
    assert {item.part for item in items(tmp_path / "set", split="hash")} == {None}
    save(tmp_path / "set/all.csv", DATA)
    with pytest.raises(MunseoError, match=r"also all\.csv"):
        items(tmp_path / "set")


def test_zip_names_from_korean_windows(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("AAAA/1.txt", "one")
        archive.writestr("BBBB/2.txt", "two")
    data = (tmp_path / "a.zip").read_bytes()
    data = data.replace(b"AAAA", "배송".encode("cp949")).replace(b"BBBB", "환불".encode("cp949"))
    assert pairs(save(tmp_path / "a.zip", data)) == [["one", "배송"], ["two", "환불"]]


def test_archives_write_nothing_by_name_and_follow_no_links(tmp_path):
    private = save(tmp_path / "private.csv", "text\nprivate words")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for name in ("../escaped.csv", str(tmp_path / "escaped.csv")):
            member = tarfile.TarInfo(name)
            member.size = len(DATA)
            archive.addfile(member, io.BytesIO(DATA))
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(private)
        archive.addfile(link)
    assert pairs(tmp_path / "a.tar") == ROWS * 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "private.csv"]


def test_unpacking_limits(tmp_path):
    with pytest.raises(MunseoError, match="unpack_ratio"):
        pairs(save(tmp_path / "a.gz", gzip.compress(bytes(1_000_000)) * 2000))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", DATA)
        archive.writestr("b.csv", DATA)
    for limit, value in (("unpacked_gb", 1e-7), ("archive_files", 1)):
        with pytest.raises(MunseoError, match=limit):
            pairs(tmp_path / "a.zip", limits={limit: value})


def test_bbc_is_accounted_for(tmp_path):
    card, documents, _ = prepared(tmp_path, "sample:bbc")
    assert (card["counts"]["rows"], card["rejected"], len(card["classes"])) == (2225, {"duplicate": 98}, 5)
    assert "£15.8m" in next(d["text"] for d in documents if d["id"] == "sports/199.txt")
    assert card["leakage"]["test"] == {"exact": 0, "near": 0}


@pytest.mark.parametrize(
    ("paths", "source"),
    [
        (["train.csv"], "train.csv"),
        (["a.csv", "latest.csv"], ["a.csv", "latest.csv"]),
        (["r_test.txt.xz", "r_train.txt.xz"], {"train": "r_train.txt.xz", "test": "r_test.txt.xz"}),
        (["학습/a.csv", "검증/a.csv"], {"train": "학습/a.csv", "validation": "검증/a.csv"}),
        (
            ["train1.csv", "train2.csv", "Dev.csv"],
            {"train": ["train1.csv", "train2.csv"], "validation": "Dev.csv"},
        ),
    ],
)
def test_parts_by_name(paths, source):
    assert parts_by_name(paths) == source


def test_guess_writes_only_what_holds_for_every_source(tmp_path):
    def guessed(source, **keys):
        return look(entry(source, **keys), Locator(tmp_path, tmp_path)).guesses

    save(tmp_path / "a.csv", DATA)
    save(
        tmp_path / "b.csv",
        [["body", "category", "title", "set"], *[[*r, "A title", "train"] for r in labelled(4)]],
    )
    layout = {"separator": ",", "header": 1}
    assert (
        guessed("a.csv")
        == {"language": "ko", "text": "문의 내용", "label": "유형", "encoding": "cp949"} | layout
    )
    assert guessed("a.csv", label="none")["label"] == "none"
    assert guessed("b.csv") == {
        "language": "en",
        "text": ["title", "body"],
        "label": "category",
        "title": "title",
        "split": "set",
        "encoding": "utf-8",
        **layout,
    }
    assert list(guessed(["a.csv", "b.csv"])) == ["language", *layout]
    assert guessed(tree(tmp_path / "set", ["x/1.txt", "y/2.txt"])) == {"language": "en", "format": "files"}


def test_look_says_whether_there_are_labels_and_titles(tmp_path):
    def has(source):
        return look(entry(source), Locator(tmp_path, tmp_path)).targets

    assert has(tree(tmp_path / "classes", ["x/1.txt", "y/2.txt"])) == {"label"}
    assert has(tree(tmp_path / "loose", ["1.txt", "2.txt"])) == set()
    assert has(save(tmp_path / "a.csv", [["text", "label", "title"], ["some words", "", "A title"]])) == {
        "title"
    }


@pytest.mark.parametrize("root", [".", "ws"])
def test_a_workspace_in_its_data_folder_does_not_read_its_own_outputs(tmp_path, root):
    save(tmp_path / "set" / "a.csv", DATA)
    for name in ("params.yaml", "dvc.yaml", "data/prepared/a/rejects.csv", "reports/summary.json"):
        save(tmp_path / "set" / root / name, DATA)
    save(tmp_path / "set" / "~$a.xlsx", "locked")
    assert pairs(tmp_path / "set") == ROWS
    assert {item.file for item in items(tmp_path / "set")} == {"./a.csv" if root == "." else "set/a.csv"}


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_folder_names_in_either_encoding(tmp_path, encoding):
    for name in ("배송", "환불"):
        save(tmp_path / "set" / os.fsdecode(name.encode(encoding)) / "1.txt", f"{name} 문의")
    assert pairs(tmp_path / "set") == [["배송 문의", "배송"], ["환불 문의", "환불"]]


def test_a_full_disk_while_unpacking_is_worth_a_retry(tmp_path, monkeypatch):
    def no_space(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("tempfile.mkstemp", no_space)
    with pytest.raises(TransientError, match=r"disk is full, so a\.csv\.gz"):
        pairs(save(tmp_path / "a.csv.gz", gzip.compress(DATA)))
