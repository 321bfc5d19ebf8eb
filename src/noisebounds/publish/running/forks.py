"""Kernels that are forked from one process, so that a build imports the large libraries once."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import psutil
from jupyter_client.provisioning import LocalProvisioner

from noisebounds.publish.running import launcher


class ForkServer:
    """It starts in this folder, with the variables that libraries read when they are imported."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._turn = Lock()
        self.process = subprocess.Popen(
            [sys.executable, launcher.__file__],
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def fork(self, arguments: list[str], environment: dict[str, str]) -> int:
        """The process number of a new kernel, which ends itself if the server does."""
        assert self.process.stdout
        with self._turn:
            print(json.dumps([arguments, environment]), file=self.process.stdin, flush=True)
            if answer := self.process.stdout.readline():
                return int(answer)
        raise ChildProcessError("no kernel could be started; any reason is printed above")

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class ForkingProvisioner(LocalProvisioner):
    """Jupyter's usual care of a kernel, but for how that kernel starts."""

    server: ForkServer

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        self.pid = self.pgid = self.server.fork(cmd[2:], options["env"])
        self.process = _Forked(self.pid)  # type: ignore[assignment]
        return self.connection_info


class _Forked(psutil.Process):
    """With the manners of ``subprocess.Popen``."""

    stdin = stdout = stderr = None

    def send_signal(self, sig: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(sig)

    def poll(self) -> int | None:
        return None if self.is_running() else 1
