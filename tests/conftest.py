import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from kbshell.ui.cli import cli

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def kbshell_cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder. The outcome has `exit_code`, `stdout` and `stderr`."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)

    return invoke
