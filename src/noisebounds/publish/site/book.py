"""``noisebounds build``: run the chapters into a copy of the book, and make the site from it."""

import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from noisebounds.parameters import convert_all
from noisebounds.publish.cells import declared_parameters, read_notebook
from noisebounds.publish.products import making, scratch_folder
from noisebounds.publish.programs import run_program
from noisebounds.publish.running.execution import Task, execute, require_data
from noisebounds.publish.site.derived import RARE_COLLECTIONS
from noisebounds.publish.site.forms import add_forms
from noisebounds.publish.site.launch import repository, write_launch_branch
from noisebounds.publish.site.runtime import write_runtime
from noisebounds.publish.site.staging import staged_book
from noisebounds.publish.sources import chapters, find_book

_JUPYTER_BOOK = (  # with no seconds lost to collecting garbage, on the way or at the end
    f"import atexit, gc; gc.set_threshold({RARE_COLLECTIONS}); atexit.register(gc.freeze); "
    "import noisebounds.publish; from jupyter_book.cli.main import main; main()"
)
_TEX_ADVICE = (
    "--pdf needs xelatex and latexmk. On Debian or Ubuntu: apt install latexmk texlive-xetex "
    "texlive-latex-extra texlive-fonts-recommended fonts-freefont-otf tex-gyre. "
    "On macOS install MacTeX, and on Windows TeX Live."
)


def build_book(
    source: Path | None, out: Path, *, profile: str, pdf: bool = False, live: bool = False
) -> list[Path]:
    """Make ``out/html``, and return what was made. A failure leaves the last site as it was."""
    book, out, address = find_book(source), out.resolve(), repository()
    if pdf and not (shutil.which("xelatex") and shutil.which("latexmk")):
        raise FileNotFoundError(_TEX_ADVICE)
    with ExitStack() as stack:
        site = stack.enter_context(making(out / "html"))
        printed = stack.enter_context(making(out / "pdf")) if pdf else None
        launch = stack.enter_context(making(out / "launch")) if address else None
        tasks = _tasks(book, profile)
        scratch = stack.enter_context(scratch_folder(out))
        if live:
            write_runtime(scratch / "live")
        names = (task.path.relative_to(book) for task in tasks)
        executed = dict(zip(names, execute(tasks, reuse=True), strict=True))

        with staged_book(book, executed, out) as (staged, work):
            # With today's dates, or a browser would keep its copy of an edited file.
            pages = _jupyter_book(staged, "html", work)
            shutil.copytree(pages, site, copy_function=shutil.copyfile, dirs_exist_ok=True)
            latex = _jupyter_book(staged, "latex", scratch) if printed else scratch
        if live:
            add_forms(site, executed)
            (scratch / "live").rename(site / "_static" / "live")
        if printed:
            _typeset(latex).rename(printed / "book.pdf")
        if launch:
            write_launch_branch(book, launch)
    made = {"html/index.html": site, "pdf/book.pdf": printed, "launch": launch}
    return [out / name for name, folder in made.items() if folder]


def _tasks(book: Path, profile: str) -> list[Task]:
    tasks, data_needs = [], {}
    for path in chapters(book):
        kinds, defaults = declared_parameters(read_notebook(path))
        # Nothing is injected for the default, so that a downloaded copy obeys its own parameters.
        differs = defaults.get("profile", profile) != profile
        tasks.append(Task(path, convert_all({"profile": profile} if differs else {}, kinds)))
        if "data" in defaults:
            data_needs[repr(defaults["data"])] = defaults | tasks[-1].parameters
    for values in data_needs.values():
        require_data(values)
    return tasks


def _jupyter_book(staged: Path, builder: str, work: Path) -> Path:
    print(f"making the {'site' if builder == 'html' else 'PDF'}", file=sys.stderr)
    command = [sys.executable, "-c", _JUPYTER_BOOK, "build", str(staged)]
    options = ["--builder", builder, "--quiet", "--warningiserror", "--keep-going"]
    run_program("Jupyter Book", [*command, *options, "--path-output", str(work)], staged.parent)
    return work / "_build" / builder


def _typeset(folder: Path) -> Path:
    tex = next(folder.glob("*.tex"))
    run_program(
        "TeX",
        ["latexmk", "-xelatex", "-interaction=nonstopmode", "-halt-on-error", tex.name],
        folder,
    )
    return tex.with_suffix(".pdf")
