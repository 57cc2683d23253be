"""Write a user's file whole or not at all."""

import errno
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

_MOST_LINKS = 40
_NEW_FILE = 0o666  # less the umask


def check_writable(path: Path) -> None:
    """Refuse before any work what `write_whole` would fail at after it."""
    if not _is_replaced(path) and not path.is_dir():
        return
    target = Path(os.path.realpath(path))
    if target.is_dir() or not target.parent.is_dir():
        cause = "is a folder" if target.is_dir() else "is in a folder that does not exist"
        raise ValueError(f"{str(path)!r} {cause}; name a file in one that does.")
    # Renaming would get past a file's own protection, and needs the folder's leave.
    for needed in (target, target.parent):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(needed))


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file, or the one that a link names, in one step. A pipe or a device is written."""
    try:
        if _is_replaced(path):
            _replace(Path(os.path.realpath(path)), content)
        else:
            descriptor = _descriptor_of(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(content)
    except OSError as error:  # which names our own file, or none
        raise OSError(error.errno, error.strerror, str(path)) from None


def _is_replaced(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.stat().st_mode) and _descriptor_of(path) is None
    except (FileNotFoundError, NotADirectoryError):
        return True


def _descriptor_of(path: Path) -> int | None:
    """That of a name such as /dev/stdout. It may be a log, which is to be continued."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _replace(target: Path, content: bytes) -> None:
    old = target.stat() if target.exists() else None
    mode = _NEW_FILE if old is None else stat.S_IMODE(old.st_mode)
    draft = target.with_name(f".evalkit-{secrets.token_hex(8)}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if old is not None:
            _take_over(draft, old)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _take_over(draft: Path, old: os.stat_result) -> None:
    """The old file's group, owner and permissions, as far as the system lets us give them."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(draft, owner, group)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))
