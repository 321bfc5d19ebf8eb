"""Kernels of this very Python, which one thread can stop while others wait on them."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from noisebounds.publish.running import launcher
from noisebounds.publish.running.forks import ForkingProvisioner, ForkServer


class Kernels:
    """All the kernels of one command. If there are ``many``, on Linux they are forked."""

    def __init__(self, *, many: bool) -> None:
        self._lock, self._stopped = Lock(), False
        self._forking = many and sys.platform == "linux"
        self._servers: dict[str, ForkServer] = {}
        self._provisioners: list[Any] = []

    def manager(
        self, folder: Path, shared: dict[str, str], own: dict[str, str], opened: Path
    ) -> type[AsyncKernelManager]:
        """The class that starts a kernel in this folder, with these further variables.

        A variable that a library reads on import must be among those ``shared``, and not ``own``.
        The kernel lists the files that it opens in ``opened``.
        """
        kernels = self

        class OwnKernel(AsyncKernelManager):
            """Ignores installed kernels: the one called python3 may be another environment's."""

            @property
            def kernel_spec(self) -> KernelSpec:
                launch = [sys.executable, launcher.__file__, str(opened)]
                options = ["-f", "{connection_file}", "--log-level=ERROR"]
                return KernelSpec(argv=[*launch, *options], language="python")

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                place = {"cwd": str(folder), "env": os.environ | shared | own}
                if server := kernels._server(folder, shared):
                    self.provisioner = ForkingProvisioner(parent=self, kernel_spec=self.kernel_spec)
                    self.provisioner.server = server
                await super().start_kernel(**options | place)
                with kernels._lock:
                    kernels._provisioners.append(self.provisioner)
                    too_late = kernels._stopped
                if too_late:
                    await _kill(self.provisioner)

        return OwnKernel

    def _server(self, folder: Path, environment: dict[str, str]) -> ForkServer | None:
        with self._lock:
            if self._stopped or not self._forking:
                return None
            if (key := repr([folder, environment])) not in self._servers:
                self._servers[key] = ForkServer(folder, environment)
            return self._servers[key]

    def stop(self) -> None:
        """Kill every kernel with the processes that it started, and any that starts from now on."""
        with self._lock:
            self._stopped = True
        for provisioner in self._provisioners:
            run_sync(_kill)(provisioner)  # the caller may have an event loop running
        for server in self._servers.values():
            server.stop()


async def _kill(provisioner: Any) -> None:
    with suppress(OSError):  # it has ended by itself
        await provisioner.kill()
