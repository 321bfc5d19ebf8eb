"""Run one of the programs that a build needs."""

import os
import subprocess
from pathlib import Path

from noisebounds.folders import folder_variables


def run_program(name: str, command: list[str], folder: Path) -> None:
    """Run it in silence, or raise a ChildProcessError with the end of what it printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | folder_variables() | {"PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise ChildProcessError(f"{name} failed:\n{done.stdout[-6000:]}")
