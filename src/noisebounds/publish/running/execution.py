"""Run notebooks through papermill, side by side, each in a kernel of this very Python."""

import json
import sys
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
from joblib import cpu_count
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from noisebounds.data import load
from noisebounds.experiments.profiles import PROFILE_DATA
from noisebounds.folders import folder_variables
from noisebounds.parameters import RUN_VARIABLE
from noisebounds.publish.cells import read_notebook
from noisebounds.publish.running.kernels import Kernels
from noisebounds.publish.running.outputs_cache import OutputsCache, give_outputs

_MOST_AT_ONCE = 8  # a chapter may hold a gigabyte
_TUNING = {
    "OMP_WAIT_POLICY": "PASSIVE",  # if idle threads spin, a busy machine spends its time on that
    # glibc would hand each large array's memory back, and fetch it again page by page.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


@dataclass(frozen=True)
class Task:
    """A notebook, and checked values for its parameters.

    If its figures are to be saved, ``figures`` has their ``folder``, ``width`` and ``font``.
    """

    path: Path
    parameters: dict[str, Any]
    figures: dict[str, Any] | None = None


def require_data(values: dict[str, Any]) -> None:
    """Load the data that these parameters mean, so that a fault shows before any cell has run."""
    if "data" in values and values.get("profile") in PROFILE_DATA:
        load(values["data"] or PROFILE_DATA[values["profile"]])


def execute(tasks: list[Task], *, reuse: bool = False) -> list[NotebookNode]:
    """The executed notebooks. The first to fail stops the others.

    With ``reuse``, a notebook is run only if something that it depends on has changed.

    Raises:
        ChildProcessError: Naming the chapter and the cell that failed.
    """
    notebooks = [read_notebook(task.path) for task in tasks]
    kept, due = OutputsCache() if reuse else None, []
    for place in _order(notebooks):
        task, notebook = tasks[place], notebooks[place]
        notebook.metadata.kernelspec = _KERNEL
        if not (kept and kept.recall(task.path, task.parameters, notebook)):
            due.append(place)
    if len(due) < len(tasks):
        print(f"{len(tasks) - len(due)} of {len(tasks)} chapters are unchanged", file=sys.stderr)
    at_once = max(1, min(len(due), cpu_count(), _MOST_AT_ONCE))
    cells = sum(cell.cell_type == "code" for place in due for cell in notebooks[place].cells)
    kernels = Kernels(many=len(due) > at_once)

    def run(place: int) -> None:
        task, started = tasks[place], time.time()
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            listing = Path(scratch, "opened")
            shared = folder_variables() | _TUNING | _thread_limit(notebooks[place], at_once)
            asked = {"checked": list(task.parameters), "figures": task.figures}
            own = {"TMPDIR": scratch, RUN_VARIABLE: json.dumps(asked)}
            manager = kernels.manager(task.path.parent, shared, own, listing)
            executed = _execute(task, notebooks[place], manager, bar)
            opened = [Path(json.loads(line)) for line in listing.read_text().splitlines()]
        if kept:
            kept.keep(task.path, task.parameters, executed, opened, started)
            # As if recalled: a record of the run's times would make the next build's page new.
            give_outputs(notebooks[place], executed.cells, executed.metadata.language_info)
        else:
            notebooks[place] = executed

    with (
        tqdm(
            total=cells,
            bar_format="{n}/{total} cells |{bar}| {elapsed}",
            mininterval=2,
            disable=not due,
        ) as bar,
        ThreadPoolExecutor(at_once) as pool,
    ):
        try:
            pending = {pool.submit(run, place) for place in due}
            while pending:
                done, pending = wait(pending, timeout=10, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                bar.refresh()  # the clock moves during a long cell
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            kernels.stop()
    return notebooks


def _order(notebooks: list[NotebookNode]) -> list[int]:
    """A long sweep starts first. Later chapters train more, so the short ones come last."""
    places = range(len(notebooks))
    return sorted(places, key=lambda place: (not _has_long_sweep(notebooks[place]), -place))


def _has_long_sweep(notebook: NotebookNode) -> bool:
    return notebook.metadata.get("build") == "first"


def _thread_limit(notebook: NotebookNode, at_once: int) -> dict[str, str]:
    """A long sweep gets half the cores, so that it ends no later than the other chapters."""
    sharers = 2 if _has_long_sweep(notebook) else at_once
    return {"OMP_NUM_THREADS": str(cpu_count() // sharers)} if at_once > 1 else {}


def _execute(task: Task, notebook: NotebookNode, manager: type, bar: tqdm) -> NotebookNode:
    begun: list[NotebookNode] = []

    def begin(cell: NotebookNode, **_: Any) -> None:
        begun.append(cell)

    def end(cell: NotebookNode, execute_reply: dict[str, Any], **_: Any) -> None:
        bar.update("injected-parameters" not in cell.metadata.get("tags", []))
        # papermill takes sys.exit(0) for success, and would leave the other cells unrun.
        if execute_reply["content"].get("ename") == "SystemExit":
            raise failure("SystemExit", "a cell may not end the chapter")

    def failure(name: str, reason: str) -> ChildProcessError:
        place = f"cell In [{len(begun)}]" if begun else "starting"
        source = begun[-1].source if begun else ""
        return ChildProcessError(
            f"{task.path.stem} failed in {place} with {name}: {reason}\n\n{source}"
        )

    started = time.monotonic()
    try:
        executed = papermill.execute_notebook(
            notebook,
            None,
            task.parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            start_timeout=300,
            kernel_manager_class=manager,
            shutdown_kernel="immediate",
            on_cell_execute=begin,
            on_cell_executed=end,
        )
    except papermill.PapermillExecutionError as error:
        raise failure(error.ename, error.evalue) from None
    except DeadKernelError:
        raise failure("a dead kernel", "the cell ended it, or memory is short") from None
    bar.write(f"{task.path.stem} ran in {time.monotonic() - started:.0f} s", file=sys.stderr)
    executed.metadata.papermill = {"parameters": task.parameters}
    return executed
