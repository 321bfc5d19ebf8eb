"""A second build does only what an edit calls for, and hides none."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from noisebounds.cli import main
from noisebounds.publish.sources import find_book
from tests.publish.small_chapters import list_pages, write_chapter

pytestmark = pytest.mark.slow


def edit(file, old, new):
    assert old in file.read_text("utf-8")
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


def contents(site):
    """But for what depends on the order of the work: Sphinx's index, and a style's checksum."""
    files = (path for path in site.rglob("*") if path.is_file())
    return {
        path.relative_to(site).as_posix(): re.sub(rb"(mystnb\S*)\?v=\w+", rb"\1", path.read_bytes())
        for path in files
        if path.name not in ("searchindex.js", ".noisebounds.json")
    }


def test_a_rebuild_shows_an_edit_and_a_failure_keeps_the_last_site(small_book, tmp_path, capsys):
    build = ["build", str(small_book), "--profile", "quick", "--out", str(tmp_path / "out")]
    page = tmp_path / "out" / "html" / "one.html"
    assert main(build) == 0
    assert "quick 222" in page.read_text(encoding="utf-8")
    assert "colab.research" not in page.read_text(encoding="utf-8")

    (page.parent / "CNAME").write_text("mine")
    (small_book / "constant.py").write_text("VALUE = 4444")
    assert main(build) == 0
    assert (page.parent / "CNAME").read_text() == "mine"

    for cell, name in {
        "1 / 0": "ZeroDivisionError",
        "import sys; sys.exit(0)": "SystemExit",
        "import os; os._exit(0)": "a dead kernel",
    }.items():
        write_chapter(small_book / "one.ipynb", cell, "print('the rest')")
        assert main(build) == 1
        assert f"one failed in cell In [4] with {name}" in capsys.readouterr().err
        assert "quick 8888" in page.read_text(encoding="utf-8")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["html"]


def test_a_chapter_runs_again_exactly_when_something_that_it_used_has_changed(tmp_path):
    library = tmp_path / "src" / "noisebounds"
    shutil.copytree(find_book() / "src" / "noisebounds", library, copy_function=shutil.copy2)
    (tmp_path / "notes").mkdir()
    cell = (
        "import os; from noisebounds.experiments.stored import stored_table\n"
        "from noisebounds.plots.export import DPI; import noisebounds.proofs\n"
        "print(m, DPI, len(stored_table('depth')), os.listdir('notes'))"
    )
    path = write_chapter(tmp_path / "one.ipynb", cell)
    program = (
        "from noisebounds.publish.running.execution import *\n"
        "(done,) = execute([Task(Path(sys.argv[1]), {'m': int(sys.argv[2])})], reuse=True)\n"
        "print(done.cells[0].source, len(done.cells), done.cells[-1].outputs[0].text)"
    )

    def build(m=3):
        environment = os.environ | {"PYTHONPATH": str(library.parent)}
        command = [sys.executable, "-c", program, path, str(m)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return "one ran in" in done.stderr, done.stdout.strip()

    assert build() == (True, "# A chapter 5 3 160 40 []")
    edit(path, "A chapter", "Prose")
    edit(library / "votes" / "bags.py", "import ", "import  ")  # which it never imports
    assert build() == (False, "# Prose 5 3 160 40 []")
    edit(library / "plots" / "export.py", "DPI = 160", "DPI = 16")
    assert build() == (True, "# Prose 5 3 16 40 []")
    table = library / "experiments" / "results" / "depth.csv"
    table.write_text("".join(table.read_text("utf-8").splitlines(True)[:3]), "utf-8")
    assert build() == (True, "# Prose 5 3 16 2 []")
    (tmp_path / "notes" / "a").touch()
    assert build() == (True, "# Prose 5 3 16 2 ['a']")
    # Only the step checker's own process imports this.
    edit(library / "proofs" / "prover" / "signs.py", "\nimport ", "\nimport os\nimport ")
    assert build()[0] and build(m=4) == (True, "# Prose 5 4 16 2 ['a']")


def test_a_rebuild_gives_the_site_that_a_first_build_would(small_book, tmp_path, empty_cache):
    first, second, site = small_book / "a.md", small_book / "b.md", tmp_path / "out" / "html"
    build = ["build", str(small_book), "--out", str(site.parent)]
    list_pages(small_book, "a", "b", "one")
    first.write_text("# First\n\n## Here\n\n[A file](constant.py), and old words.\n")
    second.write_text("# Second\n\n(place)=\n## There\n\n![An icon](book/_static/favicon.svg)\n")
    (small_book / "index.md").write_text("# A book\n\n[](place)\n")
    assert main(build) == 0
    assert {"_downloads", "_images"} <= {name.partition("/")[0] for name in contents(site)}
    (kept,) = empty_cache.glob("sites/*/work/_build/html")

    def pages_written():
        before = {page: page.stat().st_mtime_ns for page in kept.glob("*.html")}
        assert main(build) == 0
        written = {page.stem for page, time in before.items() if page.stat().st_mtime_ns != time}
        return written - {"genindex", "search"}

    edit(first, "[A file](constant.py), and old", "New")
    edit(second, "![An icon](book/_static/favicon.svg)", "")
    assert pages_written() == {"a", "b", "index"}  # the front page has the table of contents
    edit(second, "(place)=\n", "")
    edit(first, "## Here", "(place)=\n## Here")
    assert "one" in pages_written()
    edit(first, "# First", "# *First*")
    assert "one" in pages_written()

    rebuilt = contents(site)
    # A browser asks by the date whether its copy of a file is out of date.
    assert min((site / name).stat().st_mtime for name in rebuilt) >= first.stat().st_mtime
    shutil.rmtree(empty_cache / "sites")
    assert main(build) == 0
    fresh = contents(site)
    assert [name for name in rebuilt | fresh if rebuilt.get(name) != fresh.get(name)] == []

    edit(first, "(place)=\n", "")  # the page that links here has not changed
    assert main(build) == 1


def test_a_rebuild_documents_a_name_that_a_chapter_has_begun_to_import(small_book, tmp_path):
    build, page = ["build", str(small_book), "--out", str(tmp_path)], tmp_path / "html/names.html"
    (small_book / "book" / "api").mkdir()
    (small_book / "book" / "api" / "released_anchors.txt").touch()
    (small_book / "names.md").write_text("# Names\n\n<!-- generated: imports for theory -->\n")
    list_pages(small_book, "names", "one")
    for name, other in [("kl_inverse", "relaxed_inverse"), ("relaxed_inverse", "kl_inverse")]:
        write_chapter(small_book / "one.ipynb", f"from noisebounds.theory import kl\nkl.{name}")
        assert main(build) == 0
        assert f'id="noisebounds.theory.kl.{name}"' in (text := page.read_text("utf-8"))
        assert f'id="noisebounds.theory.kl.{other}"' not in text


def test_a_label_on_two_pages_fails_though_other_processes_read_them(small_book, tmp_path, capfd):
    list_pages(small_book, *"abcdefg")
    for name in "abcdefg":
        (small_book / f"{name}.md").write_text("(place)=\n" * (name in "ag") + f"# {name}\n")
    assert main(["build", str(small_book), "--out", str(tmp_path / "out")]) == 1
    assert "duplicate label place" in capfd.readouterr().err


def test_without_live_a_page_loads_no_python_and_without_npm_live_says_so(
    small_book, tmp_path, monkeypatch, capsys
):
    (small_book / "index.md").write_text("# A book\n\n<!-- generated: calculator -->\n")
    command = ["build", str(small_book), "--out", str(tmp_path / "out")]
    if shutil.which("npm"):
        assert main([*command, "--live"]) == 0
        assert "live.js" in (tmp_path / "out" / "html" / "index.html").read_text(encoding="utf-8")
    assert main(command) == 0
    assert not (tmp_path / "out" / "html" / "_static" / "live").exists()
    page = (tmp_path / "out" / "html" / "index.html").read_text(encoding="utf-8")
    assert "Maurer" in page and "live.js" not in page
    monkeypatch.setenv("NOISEBOUNDS_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PATH", "")
    assert main([*command, "--live"]) == 1
    assert "--live needs npm" in capsys.readouterr().err
