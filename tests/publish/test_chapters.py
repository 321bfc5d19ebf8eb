"""What every chapter promises, read from the notebooks without running them whole."""

import ast
import re
import shutil
from collections import Counter
from itertools import pairwise
from pkgutil import resolve_name

import papermill
import pytest

from noisebounds.cli import main
from noisebounds.publish.cells import anchor, declared_parameters, read_notebook, tags
from noisebounds.publish.course.sheets import sheets
from noisebounds.publish.site.catalogue import entries, errata
from noisebounds.publish.sources import chapters, find_book

BOOK = find_book()
each_chapter = pytest.mark.parametrize("path", chapters(BOOK), ids=lambda path: path.stem)
IN_THE_PAPERS = {
    "CKL Theorem": "1.1 2.3 3.3",
    "CKL Lemma": "1.2 2.1 3.1 3.2",
    "CKL Corollary": "2.2 2.4",
    "CKL eq": "1 2 3 4 5 6 7 8 9 10 11",
    "NK Theorem": "3.1 4.1 C.1",
    "NK Lemma": "B.1 B.2 B.3 B.4 E.1",
    "NK Definition": "E.1 E.2 F.1 F.2",
    "NK Fact": "F.1",
    "NK eq": "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15",
    "NK Figure": "1 2a 2b 3 4 5 6",
}


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in tags(cell)]


@pytest.fixture(scope="module")
def student_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("students")
    assert main(["notebooks", str(folder), "--student"]) == 0
    return folder


def test_everything_numbered_in_either_paper_is_covered_once():
    covered = Counter(anchor(entry.name) for entry in entries(BOOK))
    wanted = [f"{kind} {n}" for kind, numbers in IN_THE_PAPERS.items() for n in numbers.split()]
    assert [name for name in wanted if anchor(name) not in covered] == []
    assert set(covered.values()) == {1}


def test_the_index_names_real_functions():
    for entry in entries(BOOK):
        for function in entry.functions:
            assert resolve_name(f"noisebounds.{function}") is not None


def test_each_erratum_has_a_witness_and_a_repair():
    for slip in errata(BOOK):
        assert "*Witness.*" in slip.text, slip.place
        assert "*Repair.*" in slip.text, slip.place


@each_chapter
def test_a_chapter_is_complete_and_reads_cleanly_without_the_site(path):
    notebook = read_notebook(path)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    (objectives,) = tagged(notebook, "objectives")
    assert all(part in objectives.source for part in ("You will learn", "You need", "Time"))
    assert "## Summary" in prose
    titles = " ".join(cell.source.splitlines()[0] for cell in tagged(notebook, "exercise"))
    assert all(kind in titles for kind in ("on paper", "in code", "change a parameter"))
    assert not re.search(r"```\{|:::|\{(ref|cite|eval|glue)|newcommand", prose)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in tagged(notebook, "solution"):
        if cell.cell_type == "markdown":
            assert cell.source.startswith("<details>")
        else:
            assert cell.metadata.jupyter.source_hidden


@each_chapter
def test_papermill_sees_every_parameter(path):
    kinds, _ = declared_parameters(read_notebook(path))
    assert {"profile", "seed"} <= set(kinds) == set(papermill.inspect_notebook(str(path)))


@pytest.mark.slow
@each_chapter
def test_each_check_passes_the_solution_and_fails_the_stub(path, student_folder):
    def marks(notebook, answers):
        (imports,), names, found = tagged(notebook, "imports"), {}, []
        exec(imports.source, names)
        real_check = names["check_answer"]
        names["check_answer"] = lambda *a, **k: found.append(bool(real_check(*a, **k)))
        for cell in notebook.cells:
            if {answers, "check"} & set(tags(cell)):
                exec(cell.source, names)
        return found

    assert set(marks(read_notebook(path), "answer")) == {True}
    student = read_notebook(student_folder / path.name)
    assert set(marks(student, "stub")) == {False}
    assert not tagged(student, "solution") and not tagged(student, "spoiler")


@pytest.mark.slow
@each_chapter
def test_a_handouts_check_holds_only_values_and_accepts_the_solution(path, student_folder):
    names, notebook = {}, read_notebook(path)
    checks = tagged(read_notebook(student_folder / path.name), "check")
    exec(tagged(notebook, "imports")[0].source, names)
    for answer, check in zip(tagged(notebook, "answer"), checks, strict=True):
        calls = [n for n in ast.walk(ast.parse(check.source)) if isinstance(n, ast.Call)]
        assert {ast.unparse(call.func) for call in calls} <= {"check_answer", "np.array", "float"}
        exec(answer.source, names)
        assert eval(check.source, names)


@pytest.mark.slow
def test_a_handout_over_a_full_copy_is_refused(tmp_path, capsys):
    shutil.copy(chapters(BOOK)[0], tmp_path)
    assert main(["notebooks", str(tmp_path), "--student"]) == 1
    assert "1 of the notebooks left in" in capsys.readouterr().err


@each_chapter
def test_each_check_catches_the_mistake_that_its_exercise_is_about(path):
    notebook, names = read_notebook(path), {}
    exec(tagged(notebook, "imports")[0].source, names)
    for answer, check in zip(tagged(notebook, "answer"), tagged(notebook, "check"), strict=True):
        right, wrong = answer.metadata.mistake
        assert right in answer.source
        exec(answer.source.replace(right, wrong), names)
        *preparation, last = ast.parse(check.source).body
        exec(ast.unparse(preparation), names)
        assert " gave " in eval(ast.unparse(last), names).message


@each_chapter
def test_a_chapter_has_what_a_class_needs(path):
    notebook = read_notebook(path)
    assert any("## Further reading" in cell.source for cell in notebook.cells)
    following = [b for a, b in pairwise(notebook.cells) if "question" in tags(a)]
    assert len(following) == 3
    assert all("solution" in tags(cell) and ">Answer<" in cell.source for cell in following)
    ideas = tagged(notebook, "slide")
    assert ideas and all(len(cell.source.split()) <= 120 for cell in ideas)
    assert all("number" in cell.metadata for cell in tagged(notebook, "erratum"))


def test_copies_never_overwrite_work(tmp_path, capsys):
    (tmp_path / "01_pac_bayes.ipynb").write_text("my work")
    assert main(["notebooks", str(tmp_path)]) == 0
    assert (tmp_path / "01_pac_bayes.ipynb").read_text() == "my work"
    assert "01_pac_bayes" in capsys.readouterr().out
    assert len(list(tmp_path.iterdir())) == len(chapters(BOOK)) + len(sheets(BOOK))
