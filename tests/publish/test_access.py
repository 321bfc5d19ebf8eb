"""The site from the keyboard, on a small phone, and by way of a link."""

import shutil
import tarfile
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from noisebounds.publish.site.routes import course, short_route
from noisebounds.publish.site.runtime import pinned
from noisebounds.publish.sources import find_book

pytestmark = pytest.mark.slow
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
on_a_desktop = pytest.mark.parametrize("visit", [1280], indirect=True)
on_a_phone = pytest.mark.parametrize("visit", [360], indirect=True)

AXE = "axe-core-4.11.0.tgz", "39bed7d72308f6d620789c169d699bfd7e8da80f65b545821a6b2215c3e83107"
SERIOUS_FINDINGS = """async () => (await axe.run(
    {preload: false, resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => [found.id, found.nodes.length, found.nodes.slice(0, 3).map(
        node => node.html.slice(0, 150) + node.failureSummary.slice(0, 250))])"""
ONE_OF_EACH_KIND = [
    "book/intro",
    "notebooks/04_binary_bound",
    "notebooks/04_binary_bound.slides",
    "book/scorecard",
    "book/glossary",
    "book/calculator",
    "book/bibliography",
    "book/api",
    "book/api/certificates",
    "sheets/sheet_01",
    "search",
]
HAS_A_RING = """() => {
    const { outlineStyle, outlineWidth } = getComputedStyle(document.activeElement);
    return outlineStyle != "none" && parseFloat(outlineWidth) >= 2;
}"""


@pytest.fixture(scope="module")
def axe():
    with tarfile.open(pinned(*AXE)) as package:
        return package.extractfile("package/axe.min.js").read().decode()


@needs_npm
@on_a_phone
@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_axe_finds_nothing_serious(name, visit, each_width, axe):
    page = visit(name)
    page.evaluate(axe)
    page.add_style_tag(content="* { transition: none !important }")
    for width, theme in zip(each_width, ("dark", "light"), strict=True):
        page.evaluate(f"document.documentElement.dataset.theme = '{theme}'")
        assert page.evaluate(SERIOUS_FINDINGS) == [], width


@needs_npm
@on_a_desktop
def test_axe_would_notice_a_fault(visit, axe):
    page = visit("book/calculator")
    page.evaluate(axe)
    page.evaluate("document.querySelector('article').append(new Image(9, 9))")
    assert [found[0] for found in page.evaluate(SERIOUS_FINDINGS)] == ["image-alt"]


@on_a_desktop
def test_no_formula_is_a_tab_stop_and_each_stop_has_a_ring(visit):
    page = visit("notebooks/20_majority_votes")
    assert page.locator("mjx-container").count() > 100
    assert not page.locator("mjx-container[tabindex='0']").count()
    page.locator("article a").first.focus()
    for _ in range(60):
        page.keyboard.press("Tab")
        assert page.evaluate(HAS_A_RING), page.evaluate("document.activeElement.outerHTML")


@on_a_phone
def test_a_formula_that_cannot_fit_says_that_it_scrolls_and_can_be_reached(visit):
    page = visit("notebooks/05_tight_linear_bound")
    formula = page.locator(":is(section, .lecture:not(.aside)) > div.math").first
    formula.evaluate("frame => frame.style.width = '40px'")
    expect(formula).to_have_attribute("tabindex", "0", timeout=30_000)
    expect(formula.locator("xpath=preceding-sibling::*[1]")).to_contain_text("scrolls sideways")


@on_a_phone
@pytest.mark.parametrize(
    "target",
    [
        "notebooks/01_pac_bayes#figure-coverage",
        "notebooks/01_pac_bayes#figure-kl-inversion",
        "notebooks/04_binary_bound#figure-exponents",
        "notebooks/11_depth#figure-nk-figure-1",
        "notebooks/15_nonvacuous#figure-certificates",
        "notebooks/02_gaussian_tools#erratum-02-gaussian-tools-1",
        "book/scorecard#what-the-paper-leaves-unstated",
    ],
)
def test_a_link_lands_on_its_target_once_the_page_has_settled(target, visit):
    page = visit(target)
    if "erratum" in target:
        expect(page.locator(".erratum").first).not_to_contain_class("toggle-hidden")
    page.wait_for_function(
        """() => {
            const target = document.querySelector(":target");
            const { top } = target.getBoundingClientRect();
            const charts = document.querySelectorAll(".slider-figure:not(:has(svg))");
            return !charts.length && top >= 0 && top < 170 && target.checkVisibility();
        }""",
        timeout=30_000,
    )


@pytest.mark.parametrize("visit", [720], indirect=True)
def test_a_sliders_chart_follows_its_column_as_the_window_changes(visit):
    page = visit("notebooks/01_pac_bayes")
    page.locator(".slider-figure svg").wait_for()
    for width in (1440, 360, 1000):
        page.set_viewport_size({"width": width, "height": 850})
        page.wait_for_function(
            """() => {
                const width = part => document.querySelector(part).getBoundingClientRect().width;
                const share = width(".slider-figure svg") / width("article section");
                return share > 0.9 && share < 1.01 && width("article") <= innerWidth;
            }""",
            timeout=30_000,
        )


@on_a_desktop
def test_the_verdict_of_the_hunt_is_folded(visit):
    page = visit("notebooks/04_binary_bound")
    verdict = page.locator("#the-verdict blockquote.refuted").first
    expect(verdict).to_be_hidden()
    page.get_by_text("Show the verdict").click()
    expect(verdict).to_be_visible()


@on_a_desktop
def test_the_main_figure_fills_the_column_and_the_builds_run_is_a_click_away(visit):
    page = visit("notebooks/11_depth")
    stored, own = (page.locator(f"#figure-nk-figure-1{end} img") for end in ("-paper-scale", ""))
    column = page.locator("article section").first.bounding_box()["width"]
    assert stored.bounding_box()["width"] > 0.95 * column
    expect(own).to_be_hidden()
    page.locator("details.fold:has(#figure-nk-figure-1) > summary").click()
    expect(own).to_be_visible()


def test_each_route_can_be_followed_from_the_foot_of_its_pages(pages):
    routes = {"short route": short_route(find_book()), "course": course(find_book())}
    assert [len(set(route)) for route in routes.values()] == [4, 12]
    for words, route in routes.items():
        for here, following in pairwise(route):
            (link,) = (a for a in pages[here].select("nav.routes a") if words in a.small.text)
            assert f"notebooks/{link['href']}" == f"{following}.html"
            assert link.find_next("a", class_="right-next") and not link.find_next("section")


def test_each_chapter_links_to_its_notation_and_each_term_to_its_chapter(pages):
    for name, page in pages.items():
        assert "notebooks/" not in name or page.select('article a[href*="notation.html#"]'), name
    for term in pages["book/glossary"].select("dl.glossary > dt"):
        target = term.find_next("dd").select("a")[-1]["href"].partition(".html")[0]
        text = pages[target[3:] if target.startswith("../") else f"book/{target}"].article.text
        stem = term.contents[0].lower().split()[-1].split("-")[-1][:5].replace("’", "'")
        assert stem in text.lower().replace("’", "'"), term.text
