"""The one folder that a run may write to."""

import fcntl
import glob
import os
import time
from contextlib import suppress

from .wire import MB, SandboxFailure

_PREFIX = "dcbench-scratch-"
NAME_LENGTH = len(_PREFIX) + 16
_BLOCK = 4096
_ABANDONED_AFTER_S = 60


def new_name() -> str:
    return _PREFIX + os.urandom(8).hex()


class Scratch:
    """Locked for as long as it is in use, so that an abandoned one can be told apart."""

    def __init__(self, path: str, disk_mb: int) -> None:
        self.path = path
        self._cap = disk_mb * MB
        os.mkdir(path, 0o700)
        self._handle = os.open(path, os.O_RDONLY)
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(self._handle, fcntl.LOCK_EX)

    def used(self) -> int:
        """Bytes taken, counted no further than just past the cap. Empty files cost a block too."""
        total, folders = 0, [self.path]
        while folders:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            total += max(entry.stat(follow_symlinks=False).st_size, _BLOCK)
                        if total > self._cap:
                            return total
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
            except FileNotFoundError, NotADirectoryError:
                continue
            except OSError:  # Nested too deep to measure.
                return self._cap + 1
        return total

    def require_room(self, used: int = 0) -> None:
        """On a full disk, or in a folder that is gone, code would fail through no fault of its own."""
        disk = os.statvfs(self.path)
        if disk.f_bavail * disk.f_frsize + used < self._cap or (disk.f_files and not disk.f_favail):
            folder = os.path.dirname(self.path)
            raise SandboxFailure(f"{folder} has less than {self._cap // MB} MB free; make room or set TMPDIR")

    def empty(self) -> None:
        if os.listdir(self.path):
            _delete(self.path, "-mindepth", "1")


def remove(path: str) -> None:
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        _delete(path)


def _delete(path: str, *options: str) -> None:
    # Unlike shutil.rmtree, find copes with any depth.
    os.waitpid(os.posix_spawnp("find", ["find", path, *options, "-delete"], {}), 0)
    if os.path.exists(path) and os.listdir(path):
        raise SandboxFailure(f"could not empty {path}")


def remove_abandoned(parent: str) -> None:
    """Clear up after a power cut, or after every process was killed at once."""
    for name in glob.glob(f"{_PREFIX}*", root_dir=parent):
        with suppress(OSError, SandboxFailure):
            _remove_if_abandoned(os.path.join(parent, name))


def _remove_if_abandoned(path: str) -> None:
    handle = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        status = os.fstat(handle)
        if status.st_uid == os.getuid() and time.time() - status.st_mtime > _ABANDONED_AFTER_S:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove(path)
    finally:
        os.close(handle)
