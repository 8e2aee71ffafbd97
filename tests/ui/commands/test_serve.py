import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx


def test_it_serves_on_loopback_until_ctrl_c():
    command = [sys.executable, "-m", "kbshell", "serve", "music", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert httpx.get(f"{address}api/base", trust_env=False, timeout=60).json()["goals"] == ["genre"]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()
        assert server.stderr.read() == "Serving Which music would you like? (Ctrl-C stops)\n"


def test_a_taken_port_is_named(kbshell_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = kbshell_cli("serve", "music", "--port", port)
    assert outcome.exit_code == 2 and f"Port {port} is in use" in outcome.stderr


def test_an_unusable_log_is_refused_before_serving(kbshell_cli):
    outcome = kbshell_cli("serve", "music", "--port", 0, "--log", "answers.doc")
    assert (outcome.exit_code, outcome.stdout) == (2, "") and "a log is a" in outcome.stderr


def test_a_wrong_language_or_template_is_refused_before_serving(kbshell_cli):
    Path("letter.md").write_text("{{ gnere }}")
    for option, value, cause in (("--language", "xx", "no language"), ("--document", "letter.md", "'genre'")):
        outcome = kbshell_cli("serve", "music", "--port", 0, option, value)
        assert (outcome.exit_code, outcome.stdout) == (2, "") and cause in outcome.stderr
