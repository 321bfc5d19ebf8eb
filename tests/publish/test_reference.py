"""The API's pages, as a reader finds a name in them and copies from them."""

import re
import sys
from multiprocessing import get_context

import pytest
from playwright.sync_api import expect

import noisebounds as nb
from noisebounds.publish.site.reference import API_PAGE, as_script, imported_names, released_anchors
from noisebounds.publish.sources import find_book
from noisebounds.theory import kl


def in_api(pages, selector):
    api = (page for name, page in pages.items() if name.startswith(API_PAGE))
    return [tag for page in api for tag in page.select(f"article :is({selector})")]


def examples(pages):
    blocks = in_api(pages, "pre") + pages["book/calculator"].select("article pre")
    return [block.text for block in blocks]


def run_alone(example, folder):
    """In a process that has never imported the library, though it may be forked with torch."""
    context = get_context("forkserver" if sys.platform == "linux" else "spawn")
    context.set_forkserver_preload(["pandas", "scipy.stats", "sklearn", "torch._dynamo"])
    start = f"import os, sys; os.chdir({str(folder)!r}); assert 'noisebounds' not in sys.modules"
    process = context.Process(target=exec, args=(f"{start}; exec({example!r}, {{}})", {}))
    process.start()
    process.join()
    return process.exitcode == 0


@pytest.mark.slow
def test_every_example_runs_as_copied_in_a_new_interpreter(pages, tmp_path):
    offline = [example for example in examples(pages) if "from_pretrained" not in example]
    assert len(offline) > 40
    assert [example for example in offline if not run_alone(example, tmp_path)] == []
    assert not run_alone("os.getcwd()", tmp_path)


@pytest.mark.slow
def test_so_does_the_one_that_downloads_a_model(pages, tmp_path):
    (example,) = (example for example in examples(pages) if "from_pretrained" in example)
    pytest.importorskip("transformers")
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    except OSError:
        pytest.skip("needs the model hub")
    assert run_alone(example, tmp_path)


@pytest.mark.slow
def test_the_pages_have_every_name_that_a_chapter_imports(pages):
    named = {tag.text for tag in in_api(pages, ".descname, code")}
    assert not {name for _, name in imported_names(find_book())} - named
    (vacuous,) = in_api(pages, '[id="noisebounds.Certificate.vacuous"] + dd')
    assert vacuous.text.strip() == nb.Certificate.vacuous.__doc__


def test_the_list_of_functions_links_every_public_name():
    page = (find_book() / f"{API_PAGE}.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| \[`(\w+)`\]\(#noisebounds\.\1\) \| \w", page)
    assert sorted(listed) == sorted(nb.__all__)


@pytest.mark.slow
def test_each_heading_says_how_to_import_its_name(pages):
    headings = in_api(pages, "dl.py:is(.function, .class) > dt")
    assert len(headings) > 200
    for heading in headings:
        module, name = (heading.select_one(part).text for part in (".descclassname", ".descname"))
        assert module + name == heading["id"]
        exec(f"from {module.removesuffix('.')} import {name}", {})


@pytest.mark.slow
def test_every_released_anchor_is_on_one_page(pages):
    ids = [tag["id"] for tag in in_api(pages, "[id]")]
    assert [anchor for anchor in released_anchors(find_book()) if ids.count(anchor) != 1] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("anchor", "home"),
    [
        ("your-data", "api/data"),
        ("starting-from-a-pretrained-model", "api/posteriors"),
        ("noisebounds.certify_holdout", "api/certificates"),
        ("noisebounds.theory.catoni.catoni_bound", "api/formulas"),
        ("noisebounds.scorecard.series.trained_alike", "api/experiments"),
        ("all-else-that-the-chapters-import", "api"),
    ],
)
def test_an_address_from_the_single_page_still_lands(anchor, home, visit, address):
    page = visit("book/bibliography")
    page.goto(f"{address}{API_PAGE}.html#{anchor}", wait_until="commit")
    page.wait_for_url(f"{address}book/{home}.html#{anchor}")
    expect(page.locator(f'[id="{anchor}"]')).to_be_in_viewport()
    page.go_back()
    assert page.url == f"{address}book/bibliography.html"


def test_a_script_prints_what_its_doctest_shows(capsys):
    example = (
        ">>> math.floor(kl(0.1, 0.5)), 'a'\n(0, 'a')\n>>> 'text'\n'text'\n"
        ">>> kl(2, 0.5)\nTraceback (most recent call last):\n"
        "ValueError: q must lie in [0, 1]; got 2.0"
    )
    script = as_script(example, kl)
    exec(script, {})
    comments = [line.partition("# ")[2] for line in script.splitlines() if "# " in line]
    assert capsys.readouterr().out.splitlines() == comments and len(comments) == 3
