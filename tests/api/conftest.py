import sys

import pytest

from dcbench.cli import app, execution
from tests.engine.conftest import provider, simulator  # noqa: F401


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def curating(provider):  # noqa: F811
    """Answers question n with n, and writes a sheet that counts the calls so far."""
    provider.reply = lambda call: (
        f"<cheatsheet>sheet {len(provider.calls)}</cheatsheet>"
        if call.is_curator
        else f"call {len(provider.calls)} <answer>{call.number}</answer>"
    )
    return provider


@pytest.fixture
def cli(monkeypatch, capsys):
    """The command line, in this process: gives the exit code, stdout and stderr."""
    monkeypatch.setattr(execution.signal, "signal", lambda *_: None)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["dcbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            app.main()
        return ended.value.code, *capsys.readouterr()

    return call
