"""Each peer's own virtual environment, made once and kept."""

import subprocess
import sys
from pathlib import Path

from cran_xapp.errors import CranError

HOME = Path(__file__).parent / ".envs"
PACKAGES = {
    "mosec": ("mosec==0.9.8", "orjson"),
    "mlserver": (
        "mlserver==1.7.1",
        "httptools",
        # These have only betas, among which pip finds no matching pair by itself.
        "opentelemetry-instrumentation-fastapi==0.67b1",
        "opentelemetry-instrumentation-grpc==0.67b1",
    ),
    "fastapi": ("fastapi", "uvicorn[standard]"),
}


def install(peer: str, versions: dict[str, str]) -> Path:
    """The folder of its programs. `versions` pins what it shares with us, so that only the server differs."""
    wanted = [f"{name}=={versions[name]}" if name in versions else name for name in PACKAGES[peer]]
    wanted += [f"{name}=={versions[name]}" for name in ("numpy", "onnxruntime")]
    folder = HOME / peer
    receipt = folder / "installed.txt"
    if not receipt.exists() or receipt.read_text().split() != wanted:
        print(f"Installing {' '.join(wanted)}", file=sys.stderr)
        for command in (
            [sys.executable, "-m", "venv", "--clear", folder],
            [
                folder / "bin/python",
                "-m",
                "pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                *wanted,
            ],
        ):
            if subprocess.run(command, stdout=sys.stderr).returncode:
                raise CranError(f"could not install {peer}; the cause is above")
        receipt.write_text("\n".join(wanted))
    return folder / "bin"
