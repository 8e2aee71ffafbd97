from pathlib import Path

import pytest

from kbshell.api.bundled import bundled_files

UNTIDY = "# Проверка погоды на завтра, для всех жителей города\nattribute  погода:солнечно|дождливо\n"
TIDY = "# Проверка погоды на завтра, для всех жителей города\nattribute погода: солнечно | дождливо\n"


def test_the_bundled_bases_are_formatted(kbshell_cli):
    outcome = kbshell_cli("fmt", "--check", *bundled_files((".kb",)))
    assert (outcome.exit_code, outcome.output) == (0, "")


def test_check_names_the_file_and_changes_nothing(kbshell_cli):
    Path("a.kb").write_bytes(UNTIDY.encode())
    outcome = kbshell_cli("fmt", "--check", "a.kb")
    assert (outcome.exit_code, outcome.stdout) == (1, "a.kb would be reformatted\n")
    assert Path("a.kb").read_bytes() == UNTIDY.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_a_file_keeps_its_encoding(kbshell_cli, encoding):
    Path("a.kb").write_bytes(UNTIDY.encode(encoding))
    assert kbshell_cli("fmt", "a.kb").exit_code == 0
    assert Path("a.kb").read_bytes() == TIDY.encode(encoding)
    assert kbshell_cli("fmt", "--check", "a.kb").exit_code == 0


def test_a_broken_file_is_left_alone_and_the_others_are_formatted(kbshell_cli):
    Path("a.kb").write_bytes(b"rule  r if (")
    Path("b.kb").write_bytes(UNTIDY.encode())
    outcome = kbshell_cli("fmt", "a.kb", "missing.kb", "b.kb")
    assert outcome.exit_code == 2
    assert "a.kb:1:12: " in outcome.stderr
    assert (Path("a.kb").read_bytes(), Path("b.kb").read_bytes()) == (b"rule  r if (", TIDY.encode())
