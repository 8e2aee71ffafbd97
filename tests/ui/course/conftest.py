import signal
import subprocess
import sys

import pytest


@pytest.fixture(scope="package")
def course():
    """The address of the home page, as `kbshell course` serves it."""
    command = [sys.executable, "-m", "kbshell", "course", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip().removesuffix("tutorial/")
        finally:
            server.send_signal(signal.SIGINT)
            server.wait(60)
