import json

import pytest

from evalkit._cli import main

_ASIDES = ("evalkit: warning:", "evalkit: note:")


class Command:
    """Runs `evalkit` in a folder of its own. Arguments are split at spaces, unless in a list."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, *more):
        main([*line.split(), *map(str, more)])
        printed = self._capsys.readouterr()
        self.stderr = printed.err
        return printed.out

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json"), parse_constant=pytest.fail)

    def values(self, line, *more):
        return {key: found["value"] for key, found in self.json(line, *more)["metrics"].items()}

    def error(self, line, *more):
        """The one message of a run that must exit with 2."""
        with pytest.raises(SystemExit) as caught:
            self(line, *more)
        printed = self._capsys.readouterr()
        (message,) = (line for line in printed.err.splitlines() if not line.startswith(_ASIDES))
        assert (caught.value.code, printed.out) == (2, "")
        assert message.startswith("evalkit: error: ")
        return message


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
