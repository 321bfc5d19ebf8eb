"""What is derived from the site's finished pages: slides, notebooks to download and the search."""

import gc
import json
import re
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from joblib import Parallel, delayed

from noisebounds.publish.cells import read_notebook
from noisebounds.publish.course.copies import for_download
from noisebounds.publish.course.slides import write_slides
from noisebounds.publish.site.launch import repository
from noisebounds.publish.site.search import Record, page_records, write_index

RARE_COLLECTIONS = 200_000  # a page is a tree of many small objects, and none is garbage yet
# The cells' code and the menu are most of those objects.
_UNUSED = re.compile(
    r'(?s)(<div class="cell_input[^>]*>\s*<div[^>]*><div class="highlight">)<pre>.*?</pre>'
    r'|<nav class="bd-links.*?</nav>'
)


def write_derived(
    site: Path, sources: Mapping[str, Path], keys: Mapping[str, str], store: Path
) -> None:
    """``sources`` has the file behind each page. A page is read only if ``store`` lacks its key."""
    kept = json.loads(store.read_text(encoding="utf-8")) if store.exists() else {}
    kept = {name: found for name, found in kept.items() if found[0] == keys.get(name)}
    due = sorted(sources.keys() - kept.keys())
    jobs = [delayed(_from_page)(site, name, sources[name]) for name in due]
    for name, records in zip(due, Parallel(-1 if len(jobs) > 8 else 1)(jobs), strict=True):
        kept[name] = keys[name], list(map(astuple, records))
    store.write_text(json.dumps(kept), encoding="utf-8")
    if due:
        write_index([Record(*r) for name in sorted(kept) for r in kept[name][1]], site / "pagefind")


def write_download(site: Path, name: str, source: Path) -> None:
    """In the place of Sphinx's copy of the chapter, which has all its outputs."""
    download = for_download(read_notebook(source), source.stem, repository())
    nbformat.write(download, site / "_sources" / f"{name}.ipynb")


def _from_page(site: Path, name: str, source: Path) -> list[Record]:
    gc.set_threshold(RARE_COLLECTIONS)
    path, covered = site / f"{name}.html", []
    page = BeautifulSoup(_UNUSED.sub(r"\1", path.read_text(encoding="utf-8")), "html.parser")
    if source.suffix == ".ipynb":
        write_slides(path, page, "../" * name.count("/") + "_static")
        cells = read_notebook(source).cells
        covered = [what for cell in cells for what in cell.metadata.get("covers", [])]
    return page_records(page, f"{name}.html", covered)
