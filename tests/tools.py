"""Programs that some tests need, beyond Python."""

import os
import shutil

import pytest


def require_tool(*names):
    """The path of the first of these programs on PATH. Without one the test is skipped, or in CI fails."""
    # Debian keeps servers such as nginx outside a plain user's PATH.
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    for name in names:
        if path := shutil.which(name, path=search_path):
            return path
    if os.environ.get("CI") == "true" and os.environ.get("CRAN_REQUIRE_TOOLS") == "1":
        pytest.fail(f"{names[0]} is not installed, and CI skips nothing")
    pytest.skip(f"{names[0]} is not installed")
