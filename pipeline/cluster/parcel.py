"""A folder sent to other machines, which share no disk with this one."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from pipeline.base.files import draft_prefix, remove_dead_drafts

_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


class Parcel:
    """A folder's files in Ray's object store. Each worker process fetches them once."""

    def __init__(self, folder: Path) -> None:
        import ray

        self.key = uuid.uuid4().hex
        self._files = {
            path.relative_to(folder).as_posix(): ray.put(path.read_bytes())
            for path in folder.rglob("*")
            if path.is_file()
        }

    def unpack(self) -> Path:
        """Write the files to a temporary folder of this process, the first time, and return that folder."""
        import ray

        if self.key not in _unpacked:
            # Ray may kill a worker without notice, so each one clears away what dead ones left.
            place = Path(tempfile.gettempdir()) / "ray" / "munseo"
            place.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # another worker may be at it too
                remove_dead_drafts(place, depth=1)
            folder = tempfile.TemporaryDirectory(prefix=draft_prefix(), dir=place, ignore_cleanup_errors=True)
            for name, content in self._files.items():
                path = Path(folder.name, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(ray.get(content))
            _unpacked[self.key] = folder
        return Path(_unpacked[self.key].name)
