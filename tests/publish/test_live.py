"""The forms that run Python on the page, in a real browser that may ask no other site."""

import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect

import noisebounds as nb
from noisebounds.proofs import Step
from noisebounds.publish.cells import read_notebook, tags
from noisebounds.publish.course.checks import frozen_checks
from noisebounds.publish.sources import chapters, find_book
from noisebounds.records.certificate import round_up
from noisebounds.theory.binomial import clopper_pearson

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")]
on_a_desktop = pytest.mark.parametrize("visit", [1280], indirect=True)
on_a_phone = pytest.mark.parametrize("visit", [390], indirect=True)


def submit(form, **fields):
    for name, text in fields.items():
        form.locator(f"[name={name}]").fill(text)
    form.locator("[type=submit]").click()
    output = form.locator(".live-output[data-verdict]")
    output.wait_for(timeout=90_000)
    return output


@pytest.fixture(scope="module")
def exercises(browser, address, pages):
    """Every chapter's form on one page, so that Python is loaded once."""
    forms = (
        f'<div id="{name}">{"".join(map(str, page.select(".live[data-kind=exercise]")))}</div>'
        for name, page in pages.items()
    )
    body = f'{"".join(forms)}<script type="module" src="_static/live.js"></script>'
    with closing(browser.new_page()) as page:
        kind = "text/html; charset=utf-8"
        page.route(address, lambda route: route.fulfill(body=body, content_type=kind))
        page.goto(address)
        yield page


@pytest.mark.parametrize("path", chapters(find_book()), ids=lambda path: path.stem)
def test_an_exercise_gets_the_notebooks_verdict_on_a_right_and_a_wrong_answer(path, exercises):
    notebook, names = read_notebook(path), {}
    (answer,) = (cell for cell in notebook.cells if "answer" in tags(cell))
    (check,) = frozen_checks(notebook).values()
    exec(next(cell.source for cell in notebook.cells if "imports" in tags(cell)), names)
    form = exercises.locator(f'[id="notebooks/{path.stem}"] .live')
    form.locator("[type=submit]").press("Enter")
    expect(form.locator(".live-output")).to_contain_text("Not attempted yet", timeout=90_000)
    expect(form.locator("[type=submit]")).to_be_focused()
    wrong = answer.source.replace(*answer.metadata.mistake)
    for verdict, code in {"wrong": wrong, "right": answer.source}.items():
        exec(code, names)
        in_the_notebook = eval(check, names).message.replace("**", "").replace("`", "")
        output = submit(form, code=code)
        assert output.get_attribute("data-verdict") == verdict
        expect(output).to_contain_text(in_the_notebook.partition(" gave ")[0])


@on_a_phone
def test_python_loads_on_a_click_a_loop_can_be_stopped_and_an_answer_is_kept(visit):
    page, asked = visit("notebooks/01_pac_bayes"), []
    page.context.on("request", lambda request: asked.append(request.url))
    page.reload(wait_until="networkidle")
    assert not [url for url in asked if "/live/" in url]
    form, endless = page.locator(".live"), "while True:\n    print('<b>')"
    form.locator("textarea").fill(endless)
    form.locator("[type=submit]").click()
    expect(form.locator("progress")).to_be_visible()
    expect(form.locator(".live-output")).to_contain_text("Running", timeout=90_000)
    assert [url for url in asked if url.endswith(".wasm")]
    form.get_by_role("button", name="Stop").click()
    expect(form.locator(".live-output")).to_contain_text("Stopped")

    markup = "<img src=x onerror=alert(1)> **$x$**"
    code = f"def invert_kl(*_):\n    print({markup!r})\n    return {markup!r}"
    output = submit(form, code=code)
    assert output.inner_text().count(markup) == 2 and not output.locator("img, .math").count()
    for key in ["Enter", "Tab", "Backspace", "x", "Shift+Tab", "y"]:
        form.locator("textarea").press(key)
    page.reload()
    expect(form.locator("textarea")).to_have_value(f"{code}\nxy")
    page.once("dialog", lambda dialog: dialog.accept())
    form.get_by_role("button", name="Start again").click()
    assert "NotImplementedError" in form.locator("textarea").input_value()


@pytest.mark.parametrize(
    ("share", "kind", "words"),
    [(1, "text/plain", "the risk is at most"), (0.5, "application/wasm", "did not arrive whole")],
)
def test_a_server_that_mistypes_or_truncates_python_gets_an_answer(
    share, kind, words, built, browser, address
):
    wasm = (built / "html" / "_static" / "live" / "pyodide.asm.wasm").read_bytes()
    with closing(browser.new_context()) as context:
        body = wasm[: int(share * len(wasm))]
        context.route("**/*.wasm", lambda route: route.fulfill(body=body, content_type=kind))
        page = context.new_page()
        page.goto(f"{address}book/calculator.html")
        expect(submit(page.locator(".live[data-kind=holdout]"))).to_contain_text(words)


@on_a_desktop
def test_a_step_is_proved_or_refuted_with_the_notebooks_witness(visit):
    form = visit("notebooks/04_binary_bound").locator(".live[data-kind=step]")
    expect(submit(form)).to_contain_text("Proved")
    claim, given = "t**(1 - c**2)/t <= t**(1 - c)/t", "0 < c < 1, t > 1"
    assert Step(claim, given).witness == {"c": "1/2", "t": "2"}
    output = submit(form, claim=claim, given=given)
    expect(output.locator("mjx-assistive-mml").nth(3)).to_have_text("c=1/2")
    expect(output).to_contain_text("Refuted")
    tail = {"claim": "tail(z) <= exp(-u/2)/2", "given": "z >= 0", "where": "u = z**2"}
    expect(submit(form, **tail)).to_contain_text("Proved")
    expect(submit(form, claim="lnz <= z")).to_contain_text("a typo for ln(z)")
    expect(submit(form, claim="<i>2x")).to_contain_text("cannot read '<i>2x'")


@on_a_phone
def test_the_calculator_gives_the_librarys_certificates_and_takes_a_count_of_errors(visit):
    page = visit("book/calculator")
    form = page.locator(".live[data-kind=calculator]")
    output = submit(form, risk="3%", kl="250.5", m="60,000", delta="0.01")
    limit = round_up(nb.pac_bayes_bound(0.03, 250.5, 60_000, delta=0.01))
    assert output.locator("tr").nth(2).locator("td").all_inner_texts() == ["Maurer", limit]
    expect(submit(form, risk="3")).to_contain_text("must be from 0 to 1")

    form, example = page.locator(".live[data-kind=holdout]"), page.locator(".worked-example").first
    expect(example).to_contain_text(round_up(clopper_pearson(30, 1000)))
    for errors, n in (12, 500), (300_000, 10**6):
        output = submit(form, errors=str(errors), examples=f"{n:,}", delta="1%", candidates="4")
        limit = round_up(clopper_pearson(errors, n, delta=0.01 / 4))
        expect(output.locator("strong")).to_have_text(limit)
    expect(example).to_be_hidden()
    expect(submit(form, examples="10")).to_contain_text("cannot be 300,000 errors on 10")


@pytest.mark.parametrize("name", ["book/intro", "book/calculator", "notebooks/04_binary_bound"])
def test_without_javascript_a_page_is_whole_and_has_no_control(name, browser, address):
    with closing(browser.new_context(java_script_enabled=False)) as context:
        page = context.new_page()
        page.goto(f"{address}{name}.html")
        assert not page.locator("article :is(input, textarea, button):visible").count()
        for part in page.locator(".book-figure:visible img, .worked-example > *").all():
            expect(part).to_be_visible()
        assert page.locator(".book-figure img:visible, .worked-example table:visible").count()
