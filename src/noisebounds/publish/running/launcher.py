"""A kernel that lists each file that it opens and each folder that it looks through.

It is run by its path, as ``python launcher.py LIST_FILE KERNEL_ARGUMENTS...``. With no arguments it
imports the large libraries once, and forks such a kernel for each line of its input.
"""

import gc
import json
import os
import runpy
import signal
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

# Never the book's own library: a chapter depends only on the modules that it imports itself.
_SHARED = (
    "ipykernel.kernelapp", "ipykernel.debugger", "seaborn", "sklearn.ensemble", "torch._dynamo",
)  # fmt: skip


def record() -> Callable[[str], None]:
    """Start to take note, and return the function that says where the list is to go.

    From then on each path is written at once, since a kernel that has finished is killed.
    """
    seen: set[str] = set()
    descriptors: list[int] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or isinstance(arguments[0], int):
            return
        if event != "open" and "importlib" in sys._getframe(1).f_globals.get("__name__", ""):
            return  # the search for a module; the one that it finds is opened
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))  # noqa: PTH100
        if path not in seen:
            seen.add(path)
            for descriptor in descriptors:
                os.write(descriptor, f"{json.dumps(path)}\n".encode())

    def write_to(list_file: str) -> None:
        Path(list_file).write_text("".join(f"{json.dumps(path)}\n" for path in list(seen)))
        descriptors.append(os.open(list_file, os.O_WRONLY | os.O_APPEND))

    sys.addaudithook(hook)
    return write_to


def serve() -> list[str]:
    """Answer each request with a process number. Only that process returns, with its arguments."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # no library's greeting may pass for an answer
    # Jupyter sets these for a kernel, and they are read on import.
    os.environ.update(JPY_PARENT_PID=str(os.getpid()), PYDEVD_DISABLE_FILE_VALIDATION="1")
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    gc.disable()
    for name in _SHARED:
        import_module(name)
    sys.modules["pandas"].set_option("display.max_columns", 20)  # as when imported in a kernel
    gc.freeze()  # or each kernel's collections would go through all those objects
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # a kernel that ends leaves no trace
    for line in sys.stdin:
        if not os.fork():
            arguments, environment = json.loads(line)
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.environ.update(environment)
            tempfile.tempdir = None
            sys.modules["numpy"].random.seed()
            sys.modules["torch"].default_generator.seed()
            with answers:
                print(os.getpid(), file=answers)
            return arguments
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    sys.path[:] = [place for place in sys.path if place != str(Path(__file__).resolve().parent)]
    write_to = record()
    list_file, *sys.argv[1:] = sys.argv[1:] or serve()
    write_to(list_file)
    runpy.run_module("ipykernel", run_name="__main__", alter_sys=True)
