"""Runs the two programs as a user does."""

import subprocess
import sys


def _run(module, args, status, cwd):
    command = [sys.executable, "-m", module, *map(str, args)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=600, check=False)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cran_xapp(*args, status=0, cwd=None):
    return _run("cran_xapp", args, status, cwd)


def cran_sim(*args, status=0, cwd=None):
    return _run("cran_sim_agent", args, status, cwd)
