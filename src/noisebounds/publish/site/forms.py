"""The places on a page where ``live.js`` builds a form. Without that script they are empty."""

import ast
import json
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path

import pandas as pd
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from noisebounds.browser import certificate_rows, holdout
from noisebounds.markup import markdown_table
from noisebounds.publish.cells import tags
from noisebounds.publish.course.checks import frozen_checks, stub
from noisebounds.records.evidence import Evidence

_FORM, _PLACE = '<div class="live"', "<!-- a form's place -->"
_SCRIPT = '<script type="module" src="{}_static/live.js"></script>'  # no module loads from a file


def mark_places(notebook: NotebookNode) -> None:
    """Before each code exercise's solution, and after each cell that tries a step."""
    cells = []
    for cell in notebook.cells:
        cells += [new_markdown_cell(_PLACE)] if "answer" in tags(cell) else []
        cells += [cell, new_markdown_cell(_PLACE)] if "try-a-step" in tags(cell) else [cell]
    notebook.cells = cells


def add_forms(site: Path, notebooks: Mapping[Path, NotebookNode]) -> None:
    """Make a finished site live. ``notebooks`` has each chapter by its path within the book."""
    for path in site.rglob("*.html"):
        name, page = path.relative_to(site), path.read_text(encoding="utf-8")
        if notebook := notebooks.get(name.with_suffix(".ipynb")):
            parts = zip(page.split(_PLACE), [*_forms(notebook), ""], strict=True)
            page = "".join(text + form for text, form in parts)
        if _FORM in page:
            script = _SCRIPT.format("../" * (len(name.parts) - 1))
            path.write_text(page.replace("</head>", f"{script}</head>", 1), encoding="utf-8")


def _forms(notebook: NotebookNode) -> Iterator[str]:
    checks = iter(frozen_checks(notebook).values())
    for cell in notebook.cells:
        if "answer" in tags(cell):
            check = next(checks)
            function = ast.unparse(_call(check).args[0])
            yield _form("exercise", code=stub(cell.source), check=check, function=function)
        if "try-a-step" in tags(cell):
            call = _call(cell.source)
            texts = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
            claim = ast.literal_eval(call.args[0])
            yield _form("step", claim=claim, given=texts.get("given", ""), where="")


def calculator_page(_: Path) -> str:
    """Two sections. Each has a worked example, and the form that takes its place."""
    return (
        f"## From a count of errors\n\n{_holdout_example()}\n\n"
        f"## From a posterior\n\n{_posterior_example()}"
    )


def _holdout_example() -> str:
    values = {"errors": "30", "examples": "1,000", "delta": "0.05", "candidates": "1"}
    example = "For example, one model makes {errors} errors on {examples} held-out examples."
    answer = holdout(**values)["markdown"]
    return _worked(_form("holdout", **values), f"{example.format(**values)} {answer}")


def _posterior_example() -> str:
    risk, kl, m, delta = 0.02, 100, 10_000, 0.05
    header, *rows = certificate_rows(Evidence(loss=risk, kl=kl, examples=m), delta)
    example = (
        f"For example, at an empirical risk of {risk}, a KL of {kl} nats, $m$ = {m:,} and "
        rf"$\delta$ = {delta}:"
    )
    table = markdown_table(pd.DataFrame(rows, columns=header))
    values = {"risk": risk, "kl": kl, "m": m, "delta": delta, "draws": "", "priors": ""}
    form = _form("calculator", **{name: str(value) for name, value in values.items()})
    return _worked(form, f"{example}\n\n{table}")


def _worked(form: str, example: str) -> str:
    return f"{form}\n\n::::{{div}} worked-example\n{example}\n::::"


def _call(source: str) -> ast.Call:
    call = ast.parse(source, mode="eval").body
    assert isinstance(call, ast.Call)
    return call


def _form(kind: str, **fields: str) -> str:
    return f'{_FORM} data-kind="{kind}" data-fields="{escape(json.dumps(fields))}"></div>'
