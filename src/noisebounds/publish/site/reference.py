"""The API's pages: examples as scripts, entries for what chapters import, and old addresses."""

import ast
import builtins
import doctest
import inspect
import json
import re
import symtable
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

import noisebounds
from noisebounds.publish.cells import read_notebook
from noisebounds.publish.sources import chapters

API_PAGE = "book/api"
# The page that documents each package. The others go on the page of tools.
_PAGE_OF = {
    "theory": "theory",
    "proofs": "theory",
    "experiments": "experiments",
    "lesson": "experiments",
    "scorecard": "experiments",
    "plots": "plots",
}
_FORWARD = """{
  const homes = new Map(Object.entries(%s));
  const forward = () => {
    const home = homes.get(location.hash.slice(1));
    if (home) location.replace(home + location.hash);  // so that Back does not return here
  };
  forward();
  addEventListener("hashchange", forward);
}"""
_HIDDEN_COLON = "\ue000"
_EXAMPLE = re.compile(r"(?m)^( *)>>> .*\n(?:.*\S.*\n)*")
_FENCED_EXAMPLE = re.compile(r"(?ms)^```python\n(>>> .*?)^```")


def as_script(example: str, module: ModuleType | None = None) -> str:
    """A doctest as a program that prints its results, with the imports that ``module`` spared it.

    >>> print(as_script(">>> half = 1 / 2\\n>>> half + 1\\n1.5"))
    half = 1 / 2
    print(half + 1)  # 1.5
    """
    lines = []
    for step in doctest.DocTestParser().get_examples(example):
        code, result = step.source.rstrip(), step.want.strip()
        if step.exc_msg:
            code = f"try:\n    {code}\nexcept ValueError as error:\n    print(error)"
            result = step.exc_msg.partition(": ")[2].strip()
        elif result and not code.startswith("print("):
            code = f"print({ast.get_source_segment(code, ast.parse(code).body[0])})"
            code, result = _as_printed(code, result)
        comments = [f"# {line}" for line in result.splitlines()]
        fits = len(comments) == 1 and len(code.splitlines()[-1] + comments[0]) < 90
        lines += [f"{code}  {comments[0]}"] if fits else [code, *comments]
    script = "\n".join(lines)
    return "\n".join([*_imports(script, module), script]) if module else script


def _as_printed(code: str, result: str) -> tuple[str, str]:
    """``print`` shows a string without its quotes, and several values without brackets."""
    values = ast.parse(code, mode="eval").body.args  # type: ignore[attr-defined]
    if len(values) > 1:
        return code.replace("print(", "print((", 1) + ")", result
    return code, ast.literal_eval(result) if result[0] in "'\"" else result


def _imports(script: str, module: ModuleType) -> list[str]:
    table = symtable.symtable(script, "example", "exec")
    bound = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    used = {node.id for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Name)}
    lines = []
    for name in sorted(used & set(vars(module)) - bound - set(vars(builtins))):
        value = vars(module)[name]
        if inspect.ismodule(value):
            lines.append(f"import {value.__name__}" + f" as {name}" * (value.__name__ != name))
        elif name in dir(noisebounds):
            lines.append(f"from noisebounds import {name}")
        else:
            lines.append(f"from {_home(value, name, module)} import {name}")
    return sorted(lines, key=lambda line: (line.startswith("from"), line))


def _home(value: Any, name: str, module: ModuleType) -> str:
    return value.__module__ if getattr(value, "__name__", "") == name else module.__name__


def before_napoleon(app: Any, kind: str, name: str, value: Any, _: Any, lines: list[str]) -> None:
    """Bars and lone stars in a docstring are mathematics, and a property's colon marks no type."""
    in_example = False
    for index, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line))
        if not in_example:
            lines[index] = re.sub(
                r"(``.*?``)|(\||(?<!\*)\*(?!\*))", lambda m: m[1] or f"\\{m[2]}", line
            )
    if kind == "property" and lines:
        lines[0] = lines[0].replace(":", _HIDDEN_COLON)


def after_napoleon(app: Any, kind: str, name: str, value: Any, _: Any, lines: list[str]) -> None:
    """Turn each doctest into a block of code."""
    module = inspect.getmodule(getattr(value, "fget", value))

    def block(example: re.Match[str]) -> str:
        script = textwrap.indent(as_script(example[0], module), "   ")
        return textwrap.indent(f".. code-block:: python\n\n{script}\n", example[1])

    text = "\n".join(lines).replace(_HIDDEN_COLON, ":")
    lines[:] = _EXAMPLE.sub(block, f"{text}\n").split("\n")


def with_scripts_in_page(markdown: str) -> str:
    return _FENCED_EXAMPLE.sub(lambda found: f"```python\n{as_script(found[1])}\n```", markdown)


@cache
def _imports_of_chapters(book: Path) -> list[tuple[str, str, str]]:
    """Each import from the library, alone and with each attribute that a chapter asks it for."""
    found = set()
    for path in chapters(book):
        cells = [cell.source for cell in read_notebook(path).cells if cell.cell_type == "code"]
        code = list(ast.walk(ast.parse("\n".join(cells))))
        attributes = [(ast.unparse(n.value), n.attr) for n in code if isinstance(n, ast.Attribute)]
        imports = [
            (n.module, a.name) for n in code if isinstance(n, ast.ImportFrom) for a in n.names
        ]
        for module, name in imports:
            if module and module.startswith("noisebounds."):
                uses = ["", *(use for owner, use in attributes if owner == name)]
                found |= {(module, name, use) for use in uses}
    return sorted(found)


def imported_names(book: Path) -> Iterator[tuple[str, str]]:
    """The module and name of all that the chapters take from the library, but for ``nb.``."""
    for module, name, use in _imports_of_chapters(book):
        if not inspect.ismodule(value := resolve_name(f"{module}.{name}")):
            yield module, name
        elif hasattr(value, use):
            yield value.__name__, use


def _written_by_hand(book: Path) -> str:
    pages = sorted((book / API_PAGE).glob("*.md"))
    return "".join(path.read_text(encoding="utf-8") for path in pages)


def taken_from_pages(book: Path) -> str:
    """All that ``imports_page`` reads in the book's pages, found without importing the library."""
    return f"{_imports_of_chapters(book)}{_written_by_hand(book)}"


def released_anchors(book: Path) -> list[str]:
    """Every address on the API's first page, from when that page held the whole reference."""
    return (book / API_PAGE / "released_anchors.txt").read_text(encoding="utf-8").split()


def _released_names(book: Path) -> Iterator[tuple[str, str]]:
    for anchor in released_anchors(book):
        if re.fullmatch(r"noisebounds(\.[a-z]\w*)+\.\w+", anchor):  # a method comes with its class
            module, _, name = anchor.rpartition(".")
            yield module, name


def imports_page(page: str, book: Path) -> str:
    """The page's share of the imported or released names that no page documents by hand."""
    by_hand = _written_by_hand(book)
    packages: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for module, name in sorted({*imported_names(book), *_released_names(book)}):
        package = module.split(".")[1]
        if _PAGE_OF.get(package, "tools") == page and not _is_documented(module, name, by_hand):
            packages[package][module].append(name)
    parts = []
    for package, modules in packages.items():
        parts.append(f"## `noisebounds.{package}`")
        for module, names in modules.items():
            values = {name: resolve_name(f"{module}:{name}") for name in names}
            entries = {n: entry for n, v in values.items() if (entry := _entry(f"{module}.{n}", v))}
            summary = str(inspect.getdoc(resolve_name(module))).partition("\n\n")[0]
            others = ", ".join(f"`{name}`" for name in names if name not in entries)
            parts.append(f"**`{module}`.** {summary}" + f" It defines {others}." * bool(others))
            if entries:
                parts.append("```{eval-rst}\n" + "\n".join(entries.values()) + "\n```")
    return "\n\n".join(parts)


def _entry(name: str, value: Any) -> str:
    if inspect.isclass(value):
        return f".. autoclass:: {name}\n   :members:"
    return f".. autofunction:: {name}" if inspect.isfunction(value) else ""


def _is_documented(module: str, name: str, page: str) -> bool:
    whole_module = rf"automodule:: {module}\n +:members:(\n|.*\b{name}\b)"
    return bool(re.search(rf":: {module}\.{name}\b|{whole_module}", page))


IMPORTS_PAGES = {
    f"imports for {page}": partial(imports_page, page) for page in (*_PAGE_OF.values(), "tools")
}


def forward_anchors(app: Sphinx, name: str, *_: Any) -> None:
    """Send a reader from ``api.html#anchor`` to the page below it that has the anchor."""
    if name != API_PAGE:
        return
    homes: dict[str, str] = {}
    for page in sorted(page for page in app.env.found_docs if page.startswith(f"{name}/")):
        homes |= dict.fromkeys(_anchors(app, page), app.builder.get_relative_uri(name, page))
    moved = {anchor: homes[anchor] for anchor in sorted(homes.keys() - _anchors(app, name))}
    app.add_js_file(None, body=_FORWARD % json.dumps(moved))


def _anchors(app: Sphinx, page: str) -> set[str]:
    parts = app.env.get_doctree(page).findall(nodes.Element)
    return {anchor for part in parts for anchor in part["ids"]}
