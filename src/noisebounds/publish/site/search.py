"""The site's search index: definitions by their names, and passages by their text, in Pagefind."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import BeautifulSoup, Tag
from pylatexenc.latex2text import LatexNodes2Text

from noisebounds.publish.cells import anchor
from noisebounds.publish.programs import run_program

# Code, answers and displayed formulas make no readable excerpt.
_UNREAD = (
    ".cell_input, .highlight, details.hide, script, svg, .figure-links, .chapter-links, .solution, "
    ".toctree-wrapper, .headerlink, .section-number"
)
_BLOCKS = ["p", "li", "dt", "dd", "td", "th", "div"]
_LONGEST_DEFINITION = 320  # characters
_PAGE = '<html lang="en"><body><h1>{}</h1><p>{}</p></body></html>'
_TEX = LatexNodes2Text()


@dataclass(frozen=True)
class Record:
    """One result of a search. A definition is found by its title alone."""

    kind: str
    address: str
    title: str
    place: str
    text: str


def page_records(page: BeautifulSoup, address: str, covered: Iterable[str]) -> list[Record]:
    """The page's records; ``covered`` names its theorems, equations and figures. It is consumed."""
    article = page.select_one("article")
    if not article or not (heading := article.select_one("h1")):
        return []
    for unread in article.select(_UNREAD):
        unread.extract()
    for formula in article.select(".math"):
        inline = formula.name == "span"
        formula.replace_with(_readable(formula.get_text()) if inline else " … ")
    for block in article.find_all(_BLOCKS):
        block.append(" ")
    place = _text(heading)
    records = [
        Record("definition", f"{address}#{target}", title, place, _shortened(_text(body)))
        for target, title, body in _definitions(article, covered)
    ]
    for section in reversed(article.select("section[id]")):  # the inner ones first
        if title := section.extract().find(re.compile("^h[1-6]$")):
            words = _text(title.extract())
            found = Record("passage", f"{address}#{section['id']}", words, place, _text(section))
            records.append(found)
    return records


def _definitions(article: Tag, covered: Iterable[str]) -> Iterator[tuple[str, str, Tag]]:
    for term in article.select("dl.glossary > dt, dl.py > dt[id]"):
        name = str(term["id"]) if term.select_one(".descname") else _text(term)  # with its module
        if meaning := term.find_next_sibling("dd"):
            yield str(term["id"]), name, meaning.find("p") or meaning
    for box in article.select(".admonition.statement"):
        home = box if box.has_attr("id") else box.find_parent("section")
        if home and (title := box.select_one(".admonition-title")):
            yield str(home["id"]), _text(title), box
    targets = {tag["id"]: tag for tag in article.select("[id]")}
    for name in covered:
        target = targets[anchor(name)]
        body = target if _text(target) else target.find_next(["p", "div"]) or target
        yield anchor(name), name, body.select_one(".figure-caption") or body


def write_index(records: list[Record], folder: Path) -> None:
    """Pagefind indexes a small page for each passage, named by its place in ``records.json``."""
    listed = []
    shutil.rmtree(folder, ignore_errors=True)  # its files are named by their contents
    with TemporaryDirectory() as pages:
        for place, record in enumerate(records):
            definition = record.text if record.kind == "definition" else ""
            if record.kind == "passage":
                page = _PAGE.format(escape(record.title), escape(record.text))
                Path(pages, f"{place}.html").write_text(page, encoding="utf-8")
            about = {"address": record.address, "title": record.title, "place": record.place}
            listed.append(about | {"kind": record.kind, "definition": definition})
        options = ["--site", pages, "--output-path", str(folder)]
        run_program("Pagefind", [sys.executable, "-m", "pagefind", *options], Path(pages))
    (folder / "records.json").write_text(json.dumps(listed), encoding="utf-8")


@cache
def _readable(formula: str) -> str:
    tex = re.sub(r"\\[lr]?Vert\b", "‖", formula.strip()[2:-2])
    return _TEX.latex_to_text(re.sub(r"\\[lr]vert\b", "|", tex))


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())


def _shortened(text: str) -> str:
    return textwrap.shorten(text, _LONGEST_DEFINITION, placeholder=" …")
