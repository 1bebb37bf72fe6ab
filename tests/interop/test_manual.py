"""The docs' examples that need more than Rust."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BINARY

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    path = f"{Path(BINARY).parent}{os.pathsep}{os.environ['PATH']}"
    return lambda *command: subprocess.run(command, cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)


def test_the_readme_pipes_into_blender(run, tmp_path):
    [line] = re.findall(r"^isomarch .*\| isomarch blender .*$", (ROOT / "README.md").read_text(), re.MULTILINE)
    run("sh", "-c", line)
    assert (tmp_path / "torus.blend").stat().st_size > 0
