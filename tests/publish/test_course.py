"""The problem sheets, the hints and the marking, as a teacher and a student meet them."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml
from nbgrader.api import Gradebook
from nbgrader.nbgraderformat import MetadataValidator
from sphinx_external_toc.parsing import parse_toc_yaml

from noisebounds.cli import main
from noisebounds.marking import agrees, values_on
from noisebounds.publish.cells import read_notebook, tags
from noisebounds.publish.course.assignments import as_assignment
from noisebounds.publish.course.checks import read_checks
from noisebounds.publish.course.copies import for_students
from noisebounds.publish.course.sheets import read_sheet, sheets
from noisebounds.publish.course.submissions import BLANK, missing_setting, with_answers
from noisebounds.publish.sources import chapters, find_book

BOOK = find_book()
GUIDE = (BOOK / "book" / "teaching.md").read_text(encoding="utf-8")
each_sheet = pytest.mark.parametrize("path", sheets(BOOK), ids=lambda path: path.stem)
each_notebook = pytest.mark.parametrize(
    "path", chapters(BOOK) + sheets(BOOK), ids=lambda path: path.stem
)


def read(path):
    return read_sheet(path) if path.suffix == ".md" else read_notebook(path)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in tags(cell)]


def named(notebook, start):
    records = ((cell, cell.metadata.get("nbgrader", {})) for cell in notebook.cells)
    return [cell for cell, record in records if record.get("grade_id", "").startswith(start)]


def section(title):
    return GUIDE.partition(f"\n## {title}\n")[2].partition("\n##")[0]


def lookup(check):
    """An answer that knows only the values of the visible check, and gives them in turn."""
    values = [np.asarray(value).tolist() for value in values_on(check.cases, check.reference)]
    return (
        f"import itertools\nknown = itertools.cycle({values})\n"
        f"def {check.solution.__name__}(*case):\n    return next(known)"
    )


def test_each_week_has_one_chapter_and_its_sheet():
    rows = re.findall(r"(?m)^\| (\d+) \| (.*?) \|.*\((.*)\) \|$", section("A twelve-week course"))
    assert [int(week) for week, _, _ in rows] == list(range(1, 13))
    for (_, chapter, link), path in zip(rows, sheets(BOOK), strict=True):
        (address,) = re.findall(r"\]\((.*?)\)", chapter)
        assert link == f"../sheets/{path.name}"
        assert address in path.read_text(encoding="utf-8").partition("## Problem")[0]


@each_sheet
def test_a_sheets_marks_add_up(path):
    notebook = read_sheet(path)
    problems = [cell.source for cell in tagged(notebook, "exercise")]
    marks = [int(re.search(r"(\d+) marks\)\n", problem)[1]) for problem in problems]
    solutions = [c.source for c in tagged(notebook, "solution") if c.cell_type == "markdown"]
    schemes = [re.findall(r"(\d)\s+for\s", text.partition("*Marks:")[2]) for text in solutions]
    assert [sum(map(int, scheme)) for scheme in schemes] == marks
    assert (len(marks), sum(marks), len(tagged(notebook, "answer"))) == (5, 25, 1)
    assert any("Prove" in problem for problem in problems)


@each_sheet
def test_a_sheets_handout_has_room_for_each_answer_and_no_solution(path):
    cells = for_students(read_sheet(path)).cells
    assert [cell.source for cell in cells].count(BLANK) == 4
    assert not any(re.search(r"Marks:|Solution|(?m:^    return)", cell.source) for cell in cells)


@pytest.mark.slow
def test_the_teachers_copy_has_the_solutions_and_a_check_that_can_fail(tmp_path):
    assert main(["notebooks", str(tmp_path)]) == 0
    notebook, names = read_notebook(tmp_path / "sheet_01.ipynb"), {}
    assert sum("*Marks:" in cell.source for cell in notebook.cells) == 5
    (imports,), (answer,), (check,) = (tagged(notebook, t) for t in ("imports", "answer", "check"))
    exec(f"{imports.source}\n{answer.source}", names)
    assert eval(check.source, names)
    exec(answer.source.replace(*answer.metadata.mistake), names)
    assert not eval(check.source, names)


def test_a_sheet_and_its_solutions_must_match(tmp_path):
    shutil.copytree(BOOK / "sheets", tmp_path / "sheets")
    with sheets(tmp_path)[0].open("a") as page:
        page.write("\n## Problem 6: New (1 marks)\n")
    with pytest.raises(ValueError, match="the same problems"):
        read_sheet(sheets(tmp_path)[0])


@each_notebook
def test_a_handouts_hint_is_for_its_mistake_alone(path):
    notebook, names = read(path), {}
    exec(tagged(notebook, "imports")[0].source, names)
    for answer, check in zip(
        tagged(notebook, "answer"), read_checks(notebook).values(), strict=True
    ):
        exec(answer.source.replace(*answer.metadata.mistake), names)
        assert eval(check.source(), names).message.endswith(check.options["hint"])
        names[check.solution.__name__] = lambda *case, f=check.solution: np.add(f(*case), 0.123)
        assert re.search(r"should give `[^`]*`\.$", eval(check.source(), names).message)


@pytest.mark.slow
@each_notebook
def test_hidden_tests_pass_the_solution_and_fail_the_mistake_and_a_lookup(path):
    notebook, assignment, names = read(path), as_assignment(read(path)), {}
    MetadataValidator().validate_nb(assignment)
    exec(tagged(notebook, "imports")[0].source, names)
    tests = zip(named(assignment, "practice"), named(assignment, "check"), strict=True)
    for answer, check, (practice, hidden) in zip(
        tagged(notebook, "answer"), read_checks(notebook).values(), tests, strict=True
    ):
        exec(f"{answer.source}\n{practice.source}\n{hidden.source}", names)
        assert not agrees(check.mistake, check.hidden().reference, check.hidden().cases)
        exec(f"{lookup(check)}\n{practice.source}", names)
        with pytest.raises(AssertionError, match="Not right yet"):
            exec(hidden.source, names)


@each_notebook
def test_every_answer_in_a_handout_reaches_the_assignment(path):
    handout = for_students(read(path))
    for cell in handout.cells:
        cell.source = cell.source.replace(BLANK, "My proof.").replace("your code goes here", "mine")
    filled = with_answers(as_assignment(read(path)), handout)
    written = {cell.source for cell in named(filled, "answer") if cell.cell_type == "markdown"}
    assert written == {"My proof."}
    assert any("# mine" in cell.source for cell in filled.cells)


def test_a_course_with_its_own_configuration_is_told_what_to_add(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("c = get_config()\n")
    advice = missing_setting(tmp_path)
    assert "will get 0" in advice
    (tmp_path / "nbgrader_config.py").write_text(advice.partition("\n")[2])
    assert missing_setting(tmp_path) == ""


@pytest.mark.slow
def test_the_guide_leads_to_exported_marks(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), os.pathsep)  # nbgrader runs alembic
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```console\n(.*?)```", section("Marking with nbgrader"))
    make, enter, release, mark, export, feedback = map(shlex.split, "".join(blocks).splitlines())

    def run(command, check=True):
        program = [sys.executable, "-m", *command]
        return subprocess.run(program, check=check, stderr=subprocess.PIPE, text=True)

    assert main(make[1:]) == 0
    monkeypatch.chdir(enter[1])
    run(release)
    course, name, path = tmp_path / enter[1], release[-1], sheets(BOOK)[0]
    released = course / "release" / name / f"{name}.ipynb"
    assert not re.search("Marks:|limits.min|HIDDEN|redirect_stderr", released.read_text("utf-8"))
    (answer,), (check,) = tagged(read(path), "answer"), read_checks(read(path)).values()

    def submit(student, notebook, code):
        next(cell for cell in notebook.cells if cell.source.startswith("def ")).source = code
        blank = next(cell for cell in notebook.cells if cell.source in (BLANK, "YOUR ANSWER HERE"))
        blank.source = "My proof."
        (course / "submitted" / student / name).mkdir(parents=True)
        nbformat.write(notebook, course / "submitted" / student / name / released.name)

    warning = answer.source.replace("    return", "    np.log(0.0)\n    return")
    submit("right", read_notebook(released), warning)
    submit("lookup", read_notebook(released), lookup(check))
    submit("handout", for_students(read(path)), answer.source)
    assert "handout's sheet_01.ipynb lacks the tests" in run(mark).stderr
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:  # as the formgrader does
        grade = book.find_grade("answer-1", name, name, "handout")
        assert grade.needs_manual_grade
        assert not book.find_grade("answer-3", name, name, "handout").needs_manual_grade
        grade.manual_score = 3
        book.db.commit()
    run(export)
    marks = pd.read_csv("grades.csv", index_col="student_id")
    assert marks.score.to_dict() == {"right": 5, "lookup": 0, "handout": 8}
    assert set(marks.max_score) == {25}
    run(feedback)
    assert (course / "feedback" / "right" / name / f"{name}.html").is_file()

    submit("lost", for_students(read(path)), "def another_name(): pass")
    refusal = run(mark, check=False)
    assert refusal.returncode and "lost's sheet_01.ipynb cannot be marked" in refusal.stderr


def texts(folder):
    """Every file's text. The search index keeps its passages compressed."""
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes()
        yield (gzip.decompress(data) if path.suffix == ".pf_fragment" else data).decode("latin-1")


def has_problems_alone(folder):
    telltales = re.compile("The price cannot be cut|for passing the hidden tests")
    found = {phrase for text in texts(folder) for phrase in telltales.findall(text)}
    return found == {"The price cannot be cut"}


def test_the_scan_would_find_a_solution():
    assert not has_problems_alone(BOOK / "sheets")


@pytest.mark.slow
def test_no_page_source_deck_or_search_index_of_the_site_has_a_solution(built):
    assert has_problems_alone(built / "html")


@pytest.mark.slow
def test_the_pdfs_source_has_no_solution(tmp_path):
    for folder in ("sheets", "book/_static"):
        shutil.copytree(BOOK / folder, tmp_path / folder)
    config = yaml.safe_load((BOOK / "_config.yml").read_text(encoding="utf-8"))
    config["sphinx"]["config"]["suppress_warnings"] = ["myst.xref_missing"]  # it has no chapters
    (tmp_path / "_config.yml").write_text(yaml.safe_dump(config))
    (tmp_path / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters:\n- file: sheets/sheet_01\n"
    )
    (tmp_path / "index.md").write_text("# A book\n")
    program = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    subprocess.run([*program, "build", str(tmp_path), "--builder", "latex"], check=True)
    assert has_problems_alone(tmp_path / "_build" / "latex")
    assert not [page for page in parse_toc_yaml(BOOK / "_toc.yml") if "solutions" in page]
