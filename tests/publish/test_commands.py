import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import nbformat
import pandas as pd
import psutil
import pytest
from PIL import Image

from noisebounds.cli import main
from noisebounds.lesson import read_tables
from noisebounds.markup import VEGA_LITE
from noisebounds.publish.running.execution import Task, execute
from noisebounds.publish.sources import find_book
from tests.publish.small_chapters import BEGIN, IMPORTS, PARAMETERS, list_pages, write_chapter

pytestmark = pytest.mark.slow


def printed(path):
    return nbformat.read(path, 4).cells[-1].outputs[0].text.strip()


def test_run_saves_each_figure_with_its_table_and_repeats_exactly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for out in ("first", "second"):
        assert main(["run", "1", "--profile", "quick", "-p", "m", "1e2", "--out", out]) == 0
    first, second = (
        next(tmp_path.glob(f"{out}/01_pac_bayes/quick-m=100-*")) for out in ("first", "second")
    )
    assert (first / "01_pac_bayes.ipynb").is_file()
    assert (first / "coverage.pdf").read_bytes().startswith(b"%PDF")
    assert (first / "coverage.png").read_bytes().startswith(b"\x89PNG")
    pd.testing.assert_frame_equal(*(pd.read_csv(run / "coverage.csv") for run in (first, second)))


def test_run_converts_values_ignores_other_kernels_and_keeps_runs_apart(tmp_path, monkeypatch):
    impostor = tmp_path / "kernels" / "python3"
    impostor.mkdir(parents=True)
    (impostor / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "x"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    path = write_chapter(tmp_path / "mine.ipynb", BEGIN, "print([m, depths])")
    for options in ([], ["-p", "m", "1e3", "-p", "depths", "[3,4]"]):
        assert main(["run", str(path), "--out", str(tmp_path / "runs"), *options]) == 0
    outputs = {printed(run) for run in tmp_path.glob("runs/mine/*/mine.ipynb")}
    assert outputs == {"[10, [2]]", "[1000, [3, 4]]"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["01_pac_bayes", "-p", "detla", "0.1"], "profile, seed, delta"),
        (["01_pac_bayes", "-p", "delta", "2"], "between 0 and 1"),
        (["01_pac_bayes", "-p", "m", "many"], "whole number"),
        (["11_depth", "-p", "device", "cuda:99"], "not available"),
        (["05", "-p", "data", "absent.npz"], "does not exist"),
        (["01_pac_bayes", "-p", "trials", "1e12"], "beyond the limit of 1,000,000"),
        (["11_depth", "-p", "width", "1e6"], "beyond the limit of 8,192"),
        (["11_depth", "-p", "seeds", "1e12"], "beyond the limit of 1,000"),
        (["11_depth", "-p", "depths", "[100000]"], "beyond the limit of 200"),
        (["01", "--font-size", "0"], "--font-size must be from 4 to 40"),
        (["pac_bayes"], "01_pac_bayes, 02_gaussian_tools"),
    ],
)
def test_run_refuses_a_mistake_before_anything_runs(arguments, message, tmp_path, capsys):
    assert main(["run", *arguments, "--out", str(tmp_path / "runs")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_plain_papermill_gets_clean_values_and_refuses_a_misspelt_name(tmp_path):
    path = write_chapter(tmp_path / "mine.ipynb", BEGIN, "print([m, depths])")
    papermill = [sys.executable, "-m", "papermill", "-k", "python3", path, tmp_path / "out.ipynb"]
    subprocess.run([*papermill, "-p", "m", "1e3", "-p", "depths", "[3,4]"], check=True)
    assert printed(tmp_path / "out.ipynb") == "[1000, [3, 4]]"
    failed = subprocess.run([*papermill, "-p", "mm", "3"], capture_output=True, check=False)
    assert failed.returncode
    assert b"did you mean m" in failed.stderr


def test_plain_jupyter_book_runs_the_chapters_and_fails_with_them(small_book):
    program = "from jupyter_book.cli.main import main; main()"

    def build_with(cell):
        notebook = nbformat.read(write_chapter(small_book / "one.ipynb", cell), 4)
        notebook.metadata.kernelspec.name = "python3"
        nbformat.write(notebook, small_book / "one.ipynb")
        return subprocess.call([sys.executable, "-c", program, "build", "."], cwd=small_book)

    assert build_with("print(profile, 111 * 3)") == 0
    assert "laptop 333" in (small_book / "_build/html/one.html").read_text(encoding="utf-8")
    assert build_with("1 / 0") != 0


def test_buttons_open_notebooks_that_install_from_the_repository(small_book, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    monkeypatch.setenv("GITHUB_SHA", "abc123")
    assert main(["build", str(small_book), "--out", str(tmp_path)]) == 0
    page = (tmp_path / "html" / "one.html").read_text(encoding="utf-8")
    assert "colab.research.google.com/github/owner/name/blob/notebooks/one.ipynb" in page
    assert "mybinder.org/v2/gh/owner/name/notebooks?urlpath=lab/tree/one.ipynb" in page
    assert 'href="https://github.com/owner/name"' in page
    welcome, install, *_ = nbformat.read(tmp_path / "launch" / "one.ipynb", 4).cells
    assert (
        "slider moves on [this chapter's page](https://owner.github.io/name/one.html)"
        in welcome.source
    )
    library, others = install.source.splitlines()
    assert library == '%pip install --quiet --no-deps "git+https://github.com/owner/name@abc123"'
    # Without a version, pip leaves alone what Colab has.
    assert re.fullmatch(r"%pip install --quiet( [a-z-]+)+", others)
    assert "mlxtend" in others and "ipykernel" not in others


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"PATH": os.devnull}, ["--pdf"], "texlive-xetex"),
        ({"GITHUB_REPOSITORY": 'a/b"; ls'}, [], "owner/name"),
        ({}, [], "not made by noisebounds"),
    ],
)
def test_build_refuses_at_once(variables, options, message, small_book, monkeypatch, capsys):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (small_book / "html").mkdir()
    (small_book / "html" / "index.html").write_text("mine")
    assert main(["build", str(small_book), "--out", str(small_book), *options]) == 1
    assert message in capsys.readouterr().err
    assert (small_book / "html" / "index.html").read_text() == "mine"


# It never ends by itself, so a command that ends has stopped it.
ENDLESS = """
import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
pathlib.Path("draft").write_text(f"{os.getpid()} {child.pid}")
os.rename("draft", "running")
time.sleep(600)
"""


def require_ended(folder):
    for pid in map(int, (folder / "running").read_text().split()):
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_running_cell_and_what_it_started(stop, tmp_path):
    path = write_chapter(tmp_path / "mine.ipynb", ENDLESS)
    command = [sys.executable, "-m", "noisebounds", "run", path, "--out", tmp_path / "runs"]
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, preexec_fn=restore) as process:
        while not (tmp_path / "running").exists():
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(stop)
        assert process.wait(timeout=120) == 130
    require_ended(tmp_path)
    assert not list(tmp_path.glob("runs/*/*"))


@pytest.mark.skipif(os.name != "posix", reason="only there do a kernel's children die with it")
@pytest.mark.parametrize(
    ("waiting", "fault", "words"),
    [([], "1 / 0", "ZeroDivisionError"), (["three"], "os._exit(0)", "a dead kernel")],
    ids=["new kernels", "forked kernels"],
)
def test_one_failing_chapter_stops_the_others(
    waiting, fault, words, small_book, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("noisebounds.publish.running.execution.cpu_count", lambda: 2)
    list_pages(small_book, *waiting, "one", "two")
    for name in *waiting, "two":
        write_chapter(small_book / f"{name}.ipynb", ENDLESS if name == "two" else "pass")
    wait = "import os, time\nwhile not os.path.exists('running'): time.sleep(0.1)"
    write_chapter(small_book / "one.ipynb", wait, fault)
    assert main(["build", str(small_book), "--out", str(tmp_path / "out")]) == 1
    assert f"one failed in cell In [4] with {words}" in capsys.readouterr().err
    require_ended(small_book)


def test_a_forked_kernel_is_like_a_new_one(tmp_path, monkeypatch):
    monkeypatch.setattr("noisebounds.publish.running.execution.cpu_count", lambda: 1)
    cell = """
import os, random, tempfile, matplotlib, numpy, pandas, torch
print(os.getcwd(), pandas.get_option("display.max_columns"), matplotlib.get_backend())
print(os.getpid(), tempfile.gettempdir(), random.random(), numpy.random.rand(), torch.rand(1))
"""
    task = Task(write_chapter(tmp_path / "one.ipynb", cell), {})
    runs = execute([task]) + execute([task, task])
    settings, own = zip(*(run.cells[-1].outputs[0].text.splitlines() for run in runs), strict=True)
    assert len(set(settings)) == 1 and len(set(" ".join(own).split())) == 15


def test_a_relative_folder_means_the_same_in_the_kernel(small_book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOISEBOUNDS_CACHE", "my cache")
    monkeypatch.setenv("NOISEBOUNDS_DATA", "my data")
    cell = "from noisebounds.folders import *\nprint(cache_folder(), data_folder())"
    assert main(["run", str(write_chapter(small_book / "one.ipynb", cell))]) == 0
    (run,) = tmp_path.glob("_runs/one/*/one.ipynb")
    assert printed(run) == f"{tmp_path / 'my cache'} {tmp_path / 'my data'}"


def test_an_exported_figure_shows_its_noise_and_says_what_made_it(tmp_path):
    options = ["--profile", "quick", "-p", "noise", "0.35", "-p", "trials", "2", "-p", "seed", "3"]
    options += ["--figure-width", "3.3", "--font-size", "7"]
    assert main(["run", "05", *options, "--out", str(tmp_path)]) == 0
    (folder,) = tmp_path.glob("05*/*")
    words = "Profile quick, seed 3, on the embedded digits. With noise = 0.35, trials = 2."
    assert set(pd.read_csv(folder / "smoothing.csv")["made_by"]) == {words}
    assert Image.open(folder / "smoothing.png").width == round(3.3 * 160)
    assert words.encode() in (folder / "smoothing.png").read_bytes()
    outputs = [
        o
        for c in nbformat.read(next(folder.glob("*.ipynb")), 4).cells
        for o in c.get("outputs", [])
    ]
    (chart,) = (o.data[VEGA_LITE] for o in outputs if VEGA_LITE in o.get("data", {}))
    titles, stop = (parameter["value"] for parameter in chart["params"])
    assert titles[stop] == "noise σ = 0.35"


def test_a_chapter_also_runs_as_a_script(tmp_path):
    (tmp_path / "chapter.py").write_text(f"{IMPORTS}{PARAMETERS}m = '1e2'\n{BEGIN}\nprint(m)")
    assert subprocess.check_output([sys.executable, tmp_path / "chapter.py"]).strip() == b"100"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_an_unsupported_python_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(find_book() / name, tmp_path)
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "old")}
    command = ["make", "book", f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode and re.search(r"is 3\.9\. .* make book PYTHON=", done.stderr)
    assert not (tmp_path / ".venv").exists()


def test_the_tables_of_plain_papermill_runs_can_be_joined(tmp_path):
    cell = """
import pandas as pd
from noisebounds.lesson import show_table
from noisebounds.plots.curves import Curves
table = pd.DataFrame({"x": [1, 2], "y": [m / 3, seed], "curve": "a"})
curves = Curves(x="x", y="y", hue="curve", xlabel="x", ylabel="y")
chapter.show(curves(table), table, name="line", caption="A line.", alt="A line.")
show_table(table)
"""
    path, runs = write_chapter(tmp_path / "mine.ipynb", BEGIN, cell), []
    with pytest.raises(ValueError, match="has no outputs"):
        read_tables(path)
    for seed in "12":
        out = tmp_path / f"{seed}.ipynb"
        papermill = [sys.executable, "-m", "papermill", "-k", "python3", path, out]
        subprocess.run([*papermill, "-p", "seed", seed], check=True)
        runs.append(read_tables(out))
    for name in ("line", "table_1"):
        joined = pd.concat(run[name] for run in runs)
        assert list(joined["y"]) == [10 / 3, 1, 10 / 3, 2]
        assert list(joined["run_seed"]) == [1, 1, 2, 2] and set(joined["run_m"]) == {10}


def test_a_readers_figures_may_share_a_name_or_have_no_table(small_book, tmp_path):
    cell = """
import pandas as pd
from noisebounds.plots.style import new_figure
for table in pd.DataFrame({"code": ["007", "NA"]}), pd.DataFrame():
    chapter.show(new_figure()[0], table, name="mine", caption="Mine.", alt="Empty axes.")
"""
    write_chapter(small_book / "one.ipynb", BEGIN, cell)
    assert main(["build", str(small_book), "--out", str(tmp_path / "out")]) == 0
    first, second = sorted((tmp_path / "out" / "html" / "tables" / "one").iterdir())
    assert [line.split(",")[0] for line in first.read_text().splitlines()] == ["code", "007", "NA"]
    assert second.name == "mine_2.csv"
