"""Every page and deck of the built book, in a real browser."""

import shutil
from urllib.parse import unquote, urldefrag, urljoin

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect
from sphinx_external_toc.parsing import parse_toc_yaml

from noisebounds.publish.sources import find_book

pytestmark = pytest.mark.slow

HAS_TEX = bool(shutil.which("xelatex") and shutil.which("latexmk"))
PAGES = list(parse_toc_yaml(find_book() / "_toc.yml"))
PHONE = 360

TEXT_OUTSIDE_CODE_AND_MATHS = """() => {
    const article = document.querySelector("article").cloneNode(true);
    const apart = "pre, code, script, mjx-container, .live, .sig";
    article.querySelectorAll(apart).forEach(node => node.remove());
    return article.textContent;
}"""
ALL_THAT_SCROLLS_HAS_A_CUE = """() => [...document.querySelectorAll(
    "article :is(div:has(> table.table), div.math, p:has(> span.math))"
)].every(frame => frame.scrollWidth <= frame.clientWidth + 1 || frame.closest("table")
    || frame.previousElementSibling?.matches(".scroll-cue:not([hidden])"))"""
CUT_OFF_EQUATIONS = """() => [...document.querySelectorAll("article mjx-math")].filter(math => {
    const ancestors = [];
    for (let node = math.parentElement; node.tagName != "ARTICLE"; node = node.parentElement)
        ancestors.push(node);
    const overflow = node => getComputedStyle(node).overflowX;
    const scrollers = ancestors.filter(node => /auto|scroll/.test(overflow(node)));
    const clippers = ancestors.filter(node => overflow(node) != "visible");
    const frames = [...clippers, document.documentElement];
    const reachable = (side, sign) => {
        scrollers.forEach(node => node.scrollLeft = sign * 1e6);
        if (frames.every(frame => inside(side, sign, frame))) return true;
        // In a wide table the end may lie between the two extremes.
        return scrollers.some(node => node.querySelector("table"));
    };
    const inside = (side, sign, frame) =>
        sign * (math.getBoundingClientRect()[side] - frame.getBoundingClientRect()[side]) < 2;
    return math.getBoundingClientRect().width && !(reachable("right", 1) && reachable("left", -1));
}).map(math => math.parentElement.textContent)"""


@pytest.mark.parametrize("visit", [PHONE], indirect=True)
@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_whole(name, visit, each_width):
    page = visit(name)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    page.locator(".toggle-hidden > .admonition-title").evaluate_all("t => t.map(e => e.click())")
    text = page.evaluate(TEXT_OUTSIDE_CODE_AND_MATHS)
    assert [mark for mark in ("$", "\\", "**", ":::", "np.float") if mark in text] == []
    assert page.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    assert page.locator("article img:not([alt*=' '])").count() == 0  # a sentence, not a file's name
    assert page.locator(".live:not(:has(form))").count() == 0
    for width in each_width:
        assert page.evaluate(CUT_OFF_EQUATIONS) == [], width
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), width
        page.wait_for_function(ALL_THAT_SCROLLS_HAS_A_CUE, timeout=5000)
        move_sliders(page)


def move_sliders(page):
    for figure in page.locator(".slider-figure").all():
        curves, slider = figure.locator(".mark-line.role-mark path"), figure.locator("input")
        slider.press("Home")
        shapes = "paths => paths.map(path => path.getAttribute('d')).join()"
        expect(curves.first).to_be_attached()
        before = curves.evaluate_all(shapes)
        title = figure.locator(".role-title-text").text_content()
        slider.press("End")
        expect(figure.locator(".role-title-text")).not_to_have_text(title)
        assert curves.evaluate_all(shapes) not in ("", before)
        expect(
            figure.locator("xpath=ancestor::div[contains(@class, 'book-figure')]//img")
        ).to_be_hidden()
        value = figure.locator(".role-title-text").text_content()
        assert slider.get_attribute("aria-valuetext") == value
        assert value.startswith(figure.locator("label").inner_text().strip())  # with no position


def test_an_equation_that_is_cut_off_would_be_noticed(visit):
    page = visit("notebooks/01_pac_bayes")
    page.add_style_tag(content="div.math, div.math * { overflow: clip !important }")
    page.add_style_tag(content="div.math { width: 80px }")
    assert page.evaluate(CUT_OFF_EQUATIONS)


def test_the_menu_opens(visit):
    page = visit("book/intro")
    link = page.locator(".bd-sidebar-primary a", has_text="PAC-Bayes from scratch")
    on_phone = page.viewport_size["width"] == PHONE
    page.locator("button.primary-toggle:visible").click()
    (expect(link).to_be_in_viewport if on_phone else expect(link).not_to_be_in_viewport)()


def test_solutions_are_folded_until_asked_for(visit):
    page = visit("notebooks/01_pac_bayes")
    solution = page.locator(".admonition.solution").first
    expect(solution).to_contain_class("toggle-hidden")
    solution.locator(".admonition-title").click()
    expect(solution).not_to_contain_class("toggle-hidden")
    code = page.locator(".tag_solution pre").first
    expect(code).to_be_hidden()
    page.locator(".tag_solution summary").first.click()
    expect(code).to_be_visible()


def test_no_internal_link_is_dead(built, pages):
    site = built / "html"
    pages = {f"/{name}.html": page for name, page in pages.items()}
    ids = {name: {node["id"] for node in page.select("[id]")} for name, page in pages.items()}
    for name, page in pages.items():
        for link in page.select("a[href]:not([href^=http])"):
            target, fragment = urldefrag(urljoin(name, link["href"]))
            assert (site / unquote(target[1:])).is_file(), (name, link["href"])
            assert not fragment or unquote(fragment) in ids[target], (name, link["href"])


def test_the_four_promised_figures_have_sliders(built):
    for chapter in ("01", "04", "05", "11"):
        (name,) = (name for name in PAGES if name.startswith(f"notebooks/{chapter}_"))
        page = built / "html" / f"{name}.html"
        assert 'class="slider-figure"' in page.read_text(encoding="utf-8")


@pytest.mark.skipif(not HAS_TEX, reason="needs TeX")
def test_the_pdf_is_made(built):
    assert (built / "pdf" / "book.pdf").read_bytes().startswith(b"%PDF")


def test_a_term_links_to_the_glossary_once(built):
    page = BeautifulSoup((built / "html/notebooks/01_pac_bayes.html").read_bytes(), "html.parser")
    targets = [term.parent["href"] for term in page.select("a > .glossary-term")]
    assert "../book/glossary.html#term-prior" in targets and len(set(targets)) == len(targets)
