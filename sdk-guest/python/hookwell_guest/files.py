"""Files inside granted folders. A relative path starts at the session's working folder."""

from dataclasses import dataclass

from . import _host


@dataclass(frozen=True)
class Entry:
    """A file or folder in a listing."""

    name: str
    is_folder: bool
    size: int


def read(path: str) -> bytes:
    """A file's bytes. Needs `read:FOLDER` or `write:FOLDER`."""
    return bytes(_host.refusable(_host.files.read, path))


def entries(path: str) -> list[Entry]:
    """What a folder holds. Needs `read:FOLDER` or `write:FOLDER`."""
    found = _host.refusable(_host.files.entries, path)
    return [Entry(entry.name, entry.is_folder, entry.size) for entry in found]


def write(path: str, contents: bytes | str) -> None:
    """Replaces a file, making the folders above it. Needs `write:FOLDER`."""
    raw = contents.encode() if isinstance(contents, str) else contents
    _host.refusable(_host.files.write, path, raw)


def remove(path: str) -> None:
    """Removes a file. Needs `write:FOLDER`."""
    _host.refusable(_host.files.remove, path)
