import errno
import os

import pytest

from kbshell.files import decode, replacing, write_text

RUSSIAN = "Имя;Ответ\nИван;да\nМария;нет\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs permissions and links")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((RUSSIAN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1251", "koi8-r")),
        ("a,b\n1,2\n", "utf-16-le"),
        ("name,town\nRené,Besançon\nJürgen,Köln\n", "cp1252"),
        *((f"name,value\n{word},2\n", "cp1252") for word in ("España", "Genève", "forêt", "£5")),
        ("miasto\nŁódź\nKraków\nGdańsk\n", "cp1250"),
        ("Tuô\u0309i;Cân nă\u0323ng\n30;có\n40;không\n", "cp1258"),
        ("x,y\n" * 100_000 + RUSSIAN * 3, "cp1251"),
        ("x,y\n" * 100_000 + RUSSIAN, "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_decoding(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_full_disk_leaves_the_old_file_and_names_it(tmp_path):
    target = tmp_path / "base.kb"
    target.write_text("old")
    with pytest.raises(OSError, match=r"base\.kb'$"), replacing(target) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


@posix_only
def test_links_and_permissions_are_kept(tmp_path):
    target, link = tmp_path / "real.kb", tmp_path / "link.kb"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_text(link, "новый")
    assert link.is_symlink()
    assert target.read_text("utf-8") == "новый"
    assert target.stat().st_mode & 0o777 == 0o640
