"""The whole book, built once with the quick profile, and a real browser to read it in."""

import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright
from sphinx_external_toc.parsing import parse_toc_yaml

from noisebounds.cli import main
from noisebounds.publish.sources import find_book
from tests.publish.small_chapters import list_pages, write_chapter

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
DESKTOP, PHONE = 1280, 360
SWITCHES = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # No page stays open long enough to repay an optimising compiler, or an emulated GPU.
    "--js-flags=--no-opt --no-maglev --liftoff-only --single-threaded-gc",
    "--disable-gpu",
    "--disable-software-rasterizer",
]
SETTLE = """async () => {
    for (let frame = 0; frame < 4; frame++) {
        await new Promise(requestAnimationFrame);
        document.getAnimations().forEach(motion => motion.finish());
    }
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def small_book(tmp_path):
    book = tmp_path / "a bøok"
    (book / "book" / "_static").mkdir(parents=True)
    for name in ("_config.yml", "book/_static/favicon.svg"):
        (book / name).write_bytes((find_book() / name).read_bytes())
    list_pages(book, "one")
    (book / "index.md").write_text("# A book\n")
    (book / "constant.py").write_text("VALUE = 111")
    write_chapter(book / "one.ipynb", "from constant import VALUE\nprint(profile, 2 * VALUE)")
    return book


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    needs = {"--pdf": ["xelatex", "latexmk"], "--live": ["npm"]}
    options = [option for option, programs in needs.items() if all(map(shutil.which, programs))]
    assert main(["build", "--profile", "quick", "--out", str(out), *options]) == 0
    return out


@pytest.fixture(scope="session")
def address(built):
    handler = partial(QuietHandler, directory=built / "html")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="session")
def pages(built):
    """Each page's parsed HTML, by its name."""
    return {
        name: BeautifulSoup((built / "html" / f"{name}.html").read_bytes(), "html.parser")
        for name in parse_toc_yaml(find_book() / "_toc.yml")
    }


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=SWITCHES)


@pytest.fixture(scope="module")
def tab(browser):
    """One for many tests, so that the scripts are fetched and compiled once."""
    page = browser.new_page()
    page.set_default_timeout(120_000)  # typesetting a chapter on a busy machine
    return page


@pytest.fixture
def each_width(tab):
    """Gives the open page a phone's window and then a desktop's, and lets it settle in each."""

    def widths():
        for width in PHONE, DESKTOP:
            tab.set_viewport_size({"width": width, "height": 850})
            tab.evaluate(SETTLE)
            yield width

    return widths()


@pytest.fixture(params=[DESKTOP, PHONE])
def visit(request, tab, address):
    """Opens a page. The test fails on any error in it, or any request that leaves the site."""
    tab.set_viewport_size({"width": request.param, "height": 850})
    faults, inside = [], (address, "blob:", "data:")
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda line: line.type == "error" and faults.append(line.text),
        "request": lambda asked: asked.url.startswith(inside) or faults.append(asked.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(name):
        name, mark, target = name.partition("#")
        tab.goto(f"{address}{name}.html{mark}{target}")
        if tab.locator("article section, .slide").count():
            tab.wait_for_selector("body[data-fitted]")
        return tab

    yield open_page
    tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
