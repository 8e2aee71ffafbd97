"""A log that other users, and other programs, have a hand in."""

import codecs
import os
import shutil
import struct
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from kbshell.sheets.answer_log import appending, pending_note
from kbshell.sheets.table import read_table
from tests.sheets.answer_log.test_log import either_format, in_processes, log, names_in
from tests.windows import open_in_excel

FIRST, SECOND, OUTSIDER, TEAM = 61001, 61002, 61003, 61000
ACL, NO_ID = "system.posix_acl_access", 0xFFFFFFFF
needs_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can act as two users")


@pytest.fixture(autouse=True)
def in_open_folder(monkeypatch):
    """Other users cannot reach pytest's own folders."""
    folder = tempfile.mkdtemp()
    monkeypatch.chdir(folder)
    yield
    monkeypatch.undo()
    shutil.rmtree(folder)


def logged(name):
    return read_table(name).frame["who"].tolist()


def leftovers(name):
    return [file for file in os.listdir() if file not in (name, f".{name}.lock")]


def log_as(user, name, umask=0o022):
    def job():
        os.setgroups([TEAM])
        os.setgid(user)
        os.setuid(user)
        os.umask(umask)
        log(name, str(user))

    assert in_processes(job) == [0]


def share_folder(mode):
    for name in ("warm.xlsx", "warm.xlsx", "warm.csv", "warm.csv"):  # The others may be unable to import anything.
        log(name)
    codecs.lookup("ascii")
    for file in Path().iterdir():
        file.unlink()
    os.chown(".", 0, TEAM)
    os.chmod(".", mode)


@needs_root
@either_format
@pytest.mark.parametrize(("mode", "umask"), [(0o2770, 0o002), (0o2775, 0o022), (0o770, 0o027)])
def test_two_users_of_one_group(name, mode, umask):
    share_folder(mode)
    log_as(FIRST, name, umask)
    log_as(SECOND, name, umask)
    os.chmod(f".{name}.lock", 0o644)
    log_as(SECOND, name, umask)
    log_as(FIRST, name, umask)
    assert logged(name) == [str(user) for user in (FIRST, SECOND, SECOND, FIRST)]
    assert not leftovers(name) and not os.stat(name).st_mode & 0o007 & umask


@needs_root
@pytest.mark.parametrize(("mode", "umask"), [(0o1777, 0o022), (0o1777, 0o000), (0o2770, 0o077)])
def test_a_user_who_may_not_replace_the_log_loses_no_row_and_repeats_none(mode, umask):
    share_folder(mode)
    for user in (FIRST, SECOND, FIRST, SECOND, FIRST):
        log_as(user, "log.csv", umask)
    assert logged("log.csv") == [str(FIRST)] * 3
    log("log.csv", "root")
    assert logged("log.csv")[3:] == [str(SECOND), str(SECOND), "root"]


def acl(*entries):
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def set_acl(path, content, name=ACL):
    try:
        os.setxattr(path, name, content)
    except (AttributeError, OSError):
        pytest.skip("this file system has no POSIX access control lists")


PRIVATE = acl((1, 6, NO_ID), (2, 6, SECOND), (4, 0, NO_ID), (16, 6, NO_ID), (32, 0, NO_ID))


@either_format
def test_an_access_control_list_is_kept_and_guards_the_rows_that_wait(name):
    log(name)
    set_acl(name, PRIVATE)
    log(name)
    Path(f"~${name}").touch()
    log(name)
    assert os.getxattr(name, ACL) == os.getxattr(f"{name}.pending.csv", ACL) == PRIVATE


def test_a_log_without_a_list_does_not_gain_the_folders():
    log("log.csv")
    set_acl(".", PRIVATE, "system.posix_acl_default")
    log("log.csv")
    assert ACL not in os.listxattr("log.csv")


@needs_root
def test_the_owner_keeps_access_when_a_listed_user_logs():
    share_folder(0o770)
    log_as(FIRST, "log.csv")
    set_acl("log.csv", PRIVATE)
    for user in (SECOND, FIRST):
        log_as(user, "log.csv")
    assert logged("log.csv") == [str(FIRST), str(SECOND), str(FIRST)]


@needs_root
def test_a_group_that_cannot_be_kept_gives_its_access_to_no_other():
    share_folder(0o770)
    log_as(FIRST, "log.csv")
    os.chown("log.csv", FIRST, OUTSIDER)
    os.chmod("log.csv", 0o660)
    log_as(FIRST, "log.csv")
    assert os.stat("log.csv").st_mode & 0o777 == 0o600


def test_the_mark_of_another_workbook_has_no_effect():
    Path("~$log.xlsx").touch()
    assert log("mylog.xlsx") == log("mylog.xlsx") == []


@either_format
def test_rows_wait_in_order_while_the_log_and_the_pending_file_are_open(name):
    pending = f"{name}.pending.csv"
    log(name, "A")
    with open_in_excel(name):
        assert "open in another program" in log(name, "B")[0]
    with open_in_excel(name, pending):
        log(name, "C")
        assert "keeps 2 rows" in log(name, "D")[0]
    with open_in_excel(name):
        log(name, "E")
    assert names_in(name) == list("ABCDE")
    assert pending_note(name).count(".pending.") == 2
    assert len(log(name, "F")) == 2
    assert (logged(name), leftovers(name)) == (list("ABCDEF"), [])


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_pending_file_that_is_open_is_merged_only_once_it_is_closed(is_marked):
    pending, mark = Path("log.csv.pending.csv"), Path(".~lock.log.csv.pending.csv#")
    with open_in_excel("log.csv"):
        log("log.csv", "A")
    if is_marked:
        mark.touch()
    with open_in_excel(*[pending] * (not is_marked)):
        assert "log.csv.pending.csv still keeps rows" in log("log.csv", "B")[0]
    pending.write_text(pending.read_text().replace("A,", "edited,"))
    mark.unlink(missing_ok=True)
    log("log.csv", "C")
    assert (logged("log.csv"), leftovers("log.csv")) == (["B", "edited", "C"], [])


def test_a_merged_file_that_cannot_be_removed_is_not_merged_again(monkeypatch):
    def unlink(file, *arguments, remove=os.unlink):
        if str(file).endswith(".csv"):
            raise PermissionError(13, "Access is denied", str(file))
        remove(file, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", unlink)
        assert log("log.csv", "same") == []
        log("log.csv", "same")
        assert names_in("log.csv") == ["same"] * 2
    log("log.csv", "last")
    assert (logged("log.csv"), leftovers("log.csv")) == (["same", "same", "last"], [])


@pytest.mark.parametrize("hold", [partial(open_in_excel, ".log.csv.lock"), partial(FileLock, ".log.csv.lock")])
def test_a_lock_that_is_denied_or_held_loses_no_row(monkeypatch, hold):
    monkeypatch.setattr(appending, "_SECONDS_FOR_LOCK", 0)
    monkeypatch.setattr(appending, "sys", SimpleNamespace(platform="win32"))
    with hold():
        (note,) = log("log.csv", "A")
        log("log.csv", "B")
    assert ".log.csv.lock" in note
    assert names_in("log.csv") == ["A", "B"]
    log("log.csv", "C")
    assert (logged("log.csv"), leftovers("log.csv")) == (["A", "B", "C"], [])


def test_a_pending_file_that_cannot_be_read_is_left_alone_and_so_is_a_copy_of_one():
    Path("log.csv.pending.csv").write_text('who,q1,date\n"A,yes,\nB,no,\n')
    Path("log.csv.pending - Copy.csv").write_text("who,q1,date\nA,yes,\n")
    assert "still keeps rows" in log("log.csv", "C")[0]
    assert (logged("log.csv"), len(leftovers("log.csv"))) == (["C"], 2)
