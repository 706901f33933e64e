"""Tells whether two trainings gave the same model, so that the second is not registered as a new version."""

from pathlib import Path

from pipeline.base.files import digest
from pipeline.models import KINDS
from pipeline.runtime.folder import TRAINING, Manifest

_SETTINGS_WITHOUT_EFFECT = ("checkpoint_seconds", "device")


def weights_hash(folder: Path) -> str:
    """Hash everything in a model's folder that decides its answers.

    A kind with a `predictor` of its own answers from its files alone. The other kinds also read settings,
    such as a beam's width, so those count for them.
    """
    manifest = Manifest.read(folder)
    checksums = {
        name: value for name, value in manifest.checksums.items() if not name.startswith(f"{TRAINING}/")
    }
    settings = {}
    if KINDS[manifest.model].predictor is None:
        settings = {
            key: value for key, value in manifest.settings.items() if key not in _SETTINGS_WITHOUT_EFFECT
        }
    return digest([manifest.format, manifest.model, manifest.text_columns, checksums, settings])
