"""Sets isomarch against other people's readers and writers. `ISOMARCH` names the executable."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

BINARY = os.environ.get("ISOMARCH", str(Path(__file__).resolve().parents[2] / "target/debug/isomarch"))


@pytest.fixture
def isomarch(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns the JSON objects that it prints."""
    monkeypatch.chdir(tmp_path)

    def run(command, fails_with=None):
        done = subprocess.run([BINARY, *shlex.split(command), "--json"], capture_output=True, text=True)
        if fails_with:
            assert done.returncode == 1 and fails_with in done.stderr, done.stderr
        else:
            assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run
