"""The checkout's own Python environment, made with nothing but the standard library."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from systems import check_this_one

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def pip_install(*arguments: str, **options: object) -> bool:
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, check=False, **options).returncode == 0


def install_cpu_torch() -> bool:
    """On Linux, PyPI's torch brings gigabytes of CUDA, which only an NVIDIA card can use."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return True
    pins = (ROOT / "requirements.txt").read_text().split()
    torch = next(pin for pin in pins if pin.startswith("torch==")) + "+cpu"
    # Where pip is set up with a mirror or a folder of wheels, that comes first.
    return pip_install("--no-deps", torch, capture_output=True) or pip_install(
        "--no-deps", torch, "--index-url", TORCH_CPU_INDEX
    )


def prepare(requirements: str) -> None:
    """Create the environment and install the pins, unless that has been done."""
    check_this_one()
    pins = b"".join(path.read_bytes() for path in sorted(ROOT.glob("requirements*.txt")))
    stamp = VENV / f"{requirements}.{hashlib.sha256(pins).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if not (
        install_cpu_torch()
        and pip_install("--quiet", "--requirement", str(ROOT / requirements))
        and pip_install("--quiet", "--no-deps", "--editable", str(ROOT))
    ):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def become(*arguments: str) -> None:
    """Hand over to the environment's Python, so that Ctrl-C reaches it directly."""
    command = [str(PYTHON), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)
