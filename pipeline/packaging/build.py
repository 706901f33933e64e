"""Writing a package's folder."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_folder, write_json, write_text
from pipeline.packaging.card import Checked, model_card, render
from pipeline.packaging.check import compare, packaged_answers
from pipeline.packaging.origin import Origin
from pipeline.runtime.folder import TRAINING
from pipeline.runtime.model import TrainedModel
from pipeline.serving.samples import sample_texts
from pipeline.serving.source import FORMAT, MODEL, SERVICE, Source
from pipeline.workspace.vendor import Runtime, stored_parts

_CODE = "munseo_runtime"
_OWN_FILES = {
    *(MODEL, _CODE, SERVICE, "serve.py", "requirements.txt"),
    *("Dockerfile", ".dockerignore", "README.md", "__pycache__"),
}
_TRAINING_RECORDS = {TRAINING, "trained_on.npz"}
_ENCODER_KINDS = ("sentence", "transformer")
_AWKWARD = ["", " ", "?", "007", "<b>배송</b> &amp; [SEP] </s> 🙂", "ＡＢＣ café\nÉCOLE\t한글"]
_MADE_UP = 50
_TITLES_CHECKED = 10  # of each sort of text, since a title takes long to write


def package(source: Source, version: str, origin: Origin, out: Path, onnx: bool = True) -> None:
    """Write the package to `out`, if it gives the answers that the model gives. It replaces only a package."""
    _refuse_to_lose(out)
    model = source.load(version)
    columns = source.columns_of(model)
    with atomic_folder(out.resolve()) as draft:
        is_exported = _copy_model(model, columns, draft / MODEL, onnx)
        runtime = Runtime.of(draft / MODEL, "pipeline.serving.standalone")
        service = {"name": source.name, "version": version, "precision": source.precision}
        if source.min_confidence is not None:
            service["min_confidence"] = source.min_confidence
        _write_service(runtime, service, draft)

        texts = _texts_to_check(model, origin)
        log.info("Checking the package's answers against the model's, on %d texts.", len(texts))
        remedy = "Package it with --no-onnx, to run it on torch." if is_exported else ""
        checked = Checked(len(texts), compare(model.predict(texts), packaged_answers(draft, texts), remedy))
        write_text(
            draft / "README.md", model_card(model, service, columns, origin, runtime.libraries, checked)
        )
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    log.info("Wrote %s (%.1f MB), which needs %s.", out, size / 1e6, ", ".join(runtime.libraries))
    log.info("There, run `pip install -r requirements.txt` and `python serve.py`.")


def _refuse_to_lose(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise MunseoError(f"{out} is a file.", "Give --out a new or empty folder.")
    if out.resolve() == Path.cwd():
        raise MunseoError("--out is the current folder, which would be replaced.", "Name a folder inside it.")
    present = {path.name for path in out.iterdir()}
    if strangers := sorted(present - _OWN_FILES if SERVICE in present else present):
        raise MunseoError(
            f"{out} holds {strangers[0]}, which would be lost.",
            "Give --out a new or empty folder, or one that holds only an earlier package.",
        )


def _copy_model(model: TrainedModel, columns: list[str], target: Path, onnx: bool) -> bool:
    """Copy what predicting needs, readable by any user. Returns whether an encoder was exported to ONNX."""
    for path in sorted(model.folder.rglob("*")):
        inside = path.relative_to(model.folder)
        if path.is_file() and inside.parts[0] not in _TRAINING_RECORDS:
            (target / inside).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / inside)
    if not model.model.reads_tokens:  # an earlier release stored the tokenizer all the same
        shutil.rmtree(target / "text")
        model.text.save(target / "text")
    parts = zip(list(stored_parts(target)), _scorers(model.model), strict=True)
    encoders = [(part, scorer) for part, scorer in parts if onnx and part.kind in _ENCODER_KINDS]
    for part, scorer in encoders:
        from pipeline.packaging.export import export

        log.info("Exporting the %s encoder to ONNX.", part.kind)
        export(part.kind, scorer, part.folder)
    replace(model.manifest, text_columns=columns).seal(target)
    return bool(encoders)


def _scorers(predictor: Any) -> Iterator[Any]:
    """In the order of `stored_parts`."""
    yield predictor
    for member in getattr(predictor, "members", []):
        yield from _scorers(member.model)


def _write_service(runtime: Runtime, service: dict[str, Any], package: Path) -> None:
    """Write the code, and the files that install and start it."""
    runtime.copy(package / _CODE)
    if licence := metadata.distribution("munseo").read_text("licenses/LICENSE"):
        write_text(package / _CODE / "LICENSE", licence)
    write_json(package / SERVICE, {"format": FORMAT, **service})
    write_text(package / "requirements.txt", "".join(f"{line}\n" for line in runtime.requirements()))
    write_text(package / "serve.py", render("serve.py.j2"))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    write_text(package / "Dockerfile", render("Dockerfile.j2", python=python, libraries=runtime.libraries))
    write_text(package / ".dockerignore", "**/__pycache__\n")


def _texts_to_check(model: TrainedModel, origin: Origin) -> list[str]:
    """Real texts where there are any, made-up ones, a very long one, and awkward ones."""
    made_up = sample_texts(model, _MADE_UP)
    most = _TITLES_CHECKED if model.model.target == "title" else None
    return [*origin.texts[:most], *made_up[:most], " ".join(made_up), *_AWKWARD]
