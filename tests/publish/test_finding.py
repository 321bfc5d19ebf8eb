"""Figures, their data, addresses, downloads and the search, on the built site."""

import json
import re
from contextlib import closing

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from noisebounds.experiments.stored import stored_table
from noisebounds.publish.cells import read_notebook
from noisebounds.publish.site.catalogue import errata
from noisebounds.publish.sources import chapters, find_book
from noisebounds.scorecard.claims import CLAIMS

pytestmark = pytest.mark.slow


def table_under(figure, built):
    return pd.read_csv(built / "html" / figure.select_one("a[download]")["href"].lstrip("./"))


def test_every_figure_has_a_number_an_address_and_its_data(built, pages):
    for name, page in pages.items():
        figures = page.select(".book-figure")
        assert len(figures) == len(page.select("article img")), name
        for count, figure in enumerate(figures, 1):
            label = figure.select_one(".figure-caption > a")
            assert re.fullmatch(rf"Figure \w+\.{count}\.", label.text)
            assert label["href"] == f"#{figure['id']}" and figure["id"].startswith("figure-")
            table = table_under(figure, built)
            assert len(table) and table["made_by"].notna().all()
            if name.startswith("notebooks/"):
                key = {dt.text: dt.find_next("dd").text for dt in figure.select("dt")}
                unexplained = [c for c in table if not key.get(re.sub("^run_.*", "run_…", c))]
                assert not unexplained, (name, figure["id"])
                stored = "Command: noisebounds" in table["made_by"][0]
                assert stored or set(table["run_profile"]) == {"quick"}


def test_no_figure_is_too_wide_for_its_text_to_be_read_on_a_phone(pages):
    assert not [name for name, page in pages.items() if page.select("img.wide")]


def test_a_scorecard_link_lands_on_the_runs_that_it_scored(built, pages):
    for figure, sweep in {claim.figure: claim.sweep for claim in CLAIMS}.items():
        link = pages["book/scorecard"].select_one(f'a[href$="#nk-figure-{figure}"]')["href"]
        name, _, target = link.removeprefix("../").partition(".html#")
        shown = table_under(pages[name].find(id=target).find_next(class_="book-figure"), built)
        assert list(shown["key"]) == list(stored_table(sweep)["key"])


def test_no_address_is_a_serial_number(pages):
    for name, page in pages.items():
        assert not [
            a["href"] for a in page.select("a[href]") if re.search(r"#id\d+$", a["href"])
        ], name


def test_the_index_and_the_errata_lead_to_each_other(pages):
    assert len(pages["book/errata"].select(".erratum .headerlink")) == len(errata(find_book()))
    row = pages["book/theorems"].find(id="index-nk-theorem-c-1").find_parent("tr")
    target = row.select_one('a[href^="errata"]')["href"].partition("#")[2]
    erratum = pages["book/errata"].find(id=target)
    assert erratum.select_one('a[href="theorems.html#index-nk-theorem-c-1"]')


def code_of(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_a_downloaded_chapter_is_clean_and_says_how_to_run_it(built):
    for path in chapters(find_book()):
        copy = read_notebook(built / "html" / "_sources" / "notebooks" / path.name)
        nbformat.validate(copy)
        assert "pip install" in copy.cells[1].source
        assert code_of(copy) == code_of(read_notebook(path))
        prose = "\n".join(cell.source for cell in copy.cells if cell.cell_type == "markdown")
        assert not re.search(r"\]\((?!https?:)[^)\s]*\.(md|ipynb)", prose)
        assert copy.cells[-1].source.startswith("## References")


@pytest.mark.parametrize("visit", [390], indirect=True)
@pytest.mark.parametrize(
    ("query", "target", "words"),
    [
        ("hold-out", "glossary.html#term-hold-out", "examples"),
        ("kl inversion", "glossary.html#term-kl-inversion", "largest"),
        ("What is a prior", "glossary.html#term-prior", "distribution"),
        ("posteriors", "glossary.html#term-posterior", "distribution"),
        ("risk", "glossary.html#term-risk", "loss"),
        ("Theorem C.1", "#nk-theorem-c-1", "probability"),
        ("Theorem R", "#theorem-r", "resilience bound"),
        ("certify_gibbs", "#noisebounds.certify_gibbs", "Gibbs"),
        ("nb.certify_holdout", "#noisebounds.certify_holdout", "held-out"),
        ("nb.measure(model, x)", "#noisebounds.measure", "Jacobian"),
        ("evidence.catoni_bound", "#noisebounds.theory.evidence.catoni_bound", "evidence."),
        ("Occam", "#occams-bound", "Occam"),
        ("PAC-Bayes theorem", "01_pac_bayes.html#maurers-bound", "for all posteriors"),
    ],
)
def test_search_puts_the_definition_first_and_reads_as_prose(query, target, words, visit):
    page = visit("search")
    page.locator("input[type=search]:visible").first.fill(query)
    page.keyboard.press("Enter")
    results = page.locator("#search-results li")
    expect(results.first).to_contain_text(words, ignore_case=True)
    assert results.first.locator("a").get_attribute("href").endswith(target)
    assert not re.search(r"\\|\bimport \w", page.locator("#search-results").inner_text())


@pytest.mark.parametrize("visit", [390], indirect=True)
def test_search_knows_a_package_by_the_name_that_imports_it(visit):
    page = visit("search")
    page.locator("input[type=search]:visible").first.fill("sklearn")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results li").first).to_contain_text("scikit-learn")
    assert page.locator('#search-results a[href$="#certificates-for-any-classifier"]').count()


def test_a_word_that_the_book_lacks_finds_nothing_and_stays_text(visit):
    page = visit("search")
    page.locator("input[type=search]:visible").first.fill("<xqzzyw>")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results")).to_have_text("Nothing was found for “<xqzzyw>”.")


def test_every_search_result_has_a_place_to_land(built, pages):
    ids = {name: {tag["id"] for tag in page.select("[id]")} for name, page in pages.items()}
    for record in json.loads((built / "html" / "pagefind" / "records.json").read_text("utf-8")):
        name, _, target = record["address"].partition(".html#")
        assert target in ids[name]


def test_from_a_file_the_sliders_move_and_the_search_answers(built, browser):
    with closing(browser.new_context(offline=True)) as context:
        page = context.new_page()
        page.goto((built / "html" / "notebooks" / "01_pac_bayes.html").as_uri())
        expect(page.locator(".slider-figure input").first).to_be_visible()
        assert not page.locator(".live form").count()
        page.goto((built / "html" / "search.html").as_uri() + "?q=Occam")
        expect(page.locator("#search-results")).to_contain_text("PAC-Bayes from scratch")


def test_the_front_pages_picture_moves_through_the_numbers_in_its_table(built, pages, visit):
    table = table_under(pages["book/intro"].select_one(".book-figure"), built)
    assert 0 < table["bound"].argmin() < len(table) - 1  # as the text says, it falls and rises
    figure = visit("book/intro").locator(".idea-figure")
    for key, row in (("Home", 0), ("End", len(table) - 1)):
        figure.locator("input").press(key)
        shown = figure.locator("[id^=stop-]").evaluate_all(
            "parts => parts.filter(part => !part.style.display).map(part => part.id)"
        )
        assert shown == [f"stop-{row}-lines", f"stop-{row}-gap"]
        limit = float(re.search(r"at most (.*)%", figure.locator("output").inner_text())[1])
        assert limit == np.ceil(1000 * table["bound"][row]) / 10
