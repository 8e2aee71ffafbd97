"""Giving a new file the owner, permissions and access control list of the one that it stands in for."""

import os
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path

# Linux keeps the list in an extended attribute: a version, then a tag, permissions and an id for each entry.
_ACL = "system.posix_acl_access"
_ENTRY = struct.Struct("<HHI")
_NO_ID = 0xFFFFFFFF
_OWNER, _OWNING_GROUP, _OTHERS = (0x01, _NO_ID), (0x04, _NO_ID), (0x20, _NO_ID)
_NAMED_USER, _NAMED_GROUP = 0x02, 0x08
_DACL_SECURITY_INFORMATION, _DELETE, _SHARE_ALL, _ACCESS_DENIED = 4, 0x10000, 7, 5


def copy_access(source: Path, copy: Path) -> None:
    """Nobody gains access, even where the copy cannot have the same owner or group."""
    if sys.platform == "win32":
        _copy_windows_acl(source, copy)
        return
    old = source.stat()
    for owner in (-1, old.st_uid):  # Any member may keep the group; only root may keep the owner.
        with suppress(OSError):
            os.chown(copy, owner, old.st_gid)
    new = copy.stat()
    mode = stat.S_IMODE(old.st_mode)
    if new.st_gid != old.st_gid:
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(copy, _ACL)  # The folder may have handed one down.
    copy.chmod(mode)
    if sys.platform == "linux":
        names: list[str] = []
        with suppress(OSError):
            names = os.listxattr(source)
        if _ACL in names:
            os.setxattr(copy, _ACL, _handed_over(os.getxattr(source, _ACL), old, new))


def share_with_folder(file: Path) -> None:
    """Lets the group of a shared folder write a file that it may read. It could replace the file in any case."""
    folder = file.parent.stat()
    if sys.platform != "win32" and folder.st_mode & (stat.S_IWGRP | stat.S_ISVTX) == stat.S_IWGRP:
        with suppress(OSError):
            if (mode := file.stat().st_mode) & stat.S_IRGRP:
                os.chown(file, -1, folder.st_gid)
                file.chmod(mode | stat.S_IWGRP)


def _handed_over(acl: bytes, old: os.stat_result, new: os.stat_result) -> bytes:
    """The list with entries by name for an owner and a group that are so no longer."""
    entries = {(tag, who): allowed for tag, allowed, who in _ENTRY.iter_unpack(acl[4:])}
    if new.st_uid != old.st_uid:
        entries[_NAMED_USER, old.st_uid] = entries[_OWNER]
    if new.st_gid != old.st_gid:
        entries[_NAMED_GROUP, old.st_gid] = entries[_OWNING_GROUP]
        entries[_OWNING_GROUP] = entries[_OTHERS]
    return acl[:4] + b"".join(_ENTRY.pack(tag, allowed, who) for (tag, who), allowed in sorted(entries.items()))


if sys.platform == "win32":

    def _copy_windows_acl(source: Path, copy: Path) -> None:
        """A file system without such lists fails the first call, and there is nothing to copy."""
        import _winapi
        import ctypes

        try:
            _winapi.CloseHandle(_winapi.CreateFile(str(source), _DELETE, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0))
        except OSError as error:
            if error.winerror == _ACCESS_DENIED:
                return  # Under this list, the copy could be neither renamed nor removed.
        security, size = ctypes.WinDLL("advapi32"), ctypes.c_ulong()
        descriptor = ctypes.create_string_buffer(1 << 17)  # A list takes at most 64 KB.
        if security.GetFileSecurityW(
            str(source), _DACL_SECURITY_INFORMATION, descriptor, len(descriptor), ctypes.byref(size)
        ):
            security.SetFileSecurityW(str(copy), _DACL_SECURITY_INFORMATION, descriptor)
