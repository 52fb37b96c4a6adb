"""A small kernel of several files, run in a new process each time."""

import json
import os
import subprocess
import sys

import pytest

FILES = {
    "__init__": "",
    "constants": "SCALE = 2.0",
    "unrelated": "",
    "inner": """
from cran_xapp.ran.jit import inner
from toy import (
    constants,
)

@inner
def scaled(x):
    return constants.SCALE * x
""",
    "outer": """
from cran_xapp.ran.jit import entry
from toy.inner import scaled

@entry
def kernel(x):
    return scaled(x)
""",
}
RUN = """
import json, resource, sys
from toy.outer import kernel
if sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(json.dumps([kernel(1.5), "cached" if kernel.stats.cache_hits else "compiled"]))
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, source in FILES.items():
        (tmp_path / f"toy/{name}.py").write_text(source)
    return tmp_path / "toy"


def run(toy, *args):
    """The answer, where its code came from, and the warnings."""
    env = os.environ | {"NUMBA_CACHE_DIR": str(toy.parent / "cache")}
    command = [sys.executable, "-B", "-c", RUN, *args]
    done = subprocess.run(command, cwd=toy.parent, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return (*json.loads(done.stdout), done.stderr)


def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(toy):
    assert run(toy) == (3, "compiled", "")
    (toy / "unrelated.py").write_text("SCALE = 4.0")
    assert run(toy) == (3, "cached", "")
    (toy / "constants.py").write_text("SCALE = 4.0")
    assert run(toy) == (6, "compiled", "")


def test_a_full_disk_or_a_damaged_file_costs_only_a_compilation(toy):
    assert "name another folder in NUMBA_CACHE_DIR" in run(toy, "with no room")[2]
    assert list((toy.parent / "cache").iterdir()) == []
    run(toy)
    (file,) = (toy.parent / "cache").iterdir()
    whole = file.read_bytes()
    for damaged in (whole[:1000], whole[:1000] + bytes(8) + whole[1008:]):
        file.write_bytes(damaged)
        assert run(toy) == (3, "compiled", f"The cached kernel {file} is damaged; compiling it again.\n")
    assert run(toy) == (3, "cached", "")
