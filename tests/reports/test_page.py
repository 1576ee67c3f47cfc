"""index.html in headless Chromium."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

# Only a failing test waits this long. Playwright's own limits, of 5 and 30 seconds, are too short for a busy machine.
PATIENCE_MS = 600_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("neither chromium nor google-chrome is installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=PATIENCE_MS)


@pytest.fixture
def visit(browser):
    """Opens a run's page. The test fails if that throws, or asks for anything but itself."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def open_page(run):
        page.goto(run.page.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []


def test_it_opens_on_a_findings_evidence(job, visit):
    job.write(job.case(12, inputs={"input": [3, 4]}), 2)
    run = job("out", ON_12="wrong")
    page = visit(run)
    expect(page.locator("h1")).to_have_text("✕ FAILED: 1 finding in 2 results")
    card = page.locator("details[open]")
    expect(card).to_contain_text(run.results[0]["message"])
    expect(card.locator(".tight tbody td").first).to_have_text("[2, 3]")
    wrong = card.locator(".heat-map .wrong")
    assert (wrong.get_attribute("x"), wrong.get_attribute("y")) == ("3", "2")
    expect(card.locator(".histogram .bad")).to_have_count(1)
    card.get_by_role("button", name="Copy").click()
    expect(card.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == run.results[0]["reproduce"]


def test_findings_of_one_cause_are_grouped_and_the_grid_leads_to_them(job, visit):
    page = visit(job("out", ON_1="abort", ON_2="abort", ON_3="fail", TEXT="last words"))
    expect(page.locator("summary")).to_contain_text(["2 results", "1 result"])
    expect(page.locator("details[open] pre")).to_contain_text(["last words", "abort"])
    cell = page.locator(".grid a")
    expect(cell).to_have_text("✕ 3")
    cell.click()
    expect(page.get_by_role("status")).to_have_text("4 of 4 results")
    page.get_by_label("verdict").select_option("crash")
    page.reload()
    expect(page.locator("tbody a")).to_have_text(["n1", "n2"])


def test_a_wrong_shape_is_shown_beside_the_right_one(job, visit):
    report = job("out").report
    report["results"][0]["verdict"] = "shape"
    report["results"][0]["outputs"][0] |= {"expected_shape": "f32 [1]", "actual_shape": "f32 [1, 1]"}
    (job.folder / "shape.json").write_text(json.dumps(report))
    page = visit(job.command("merge", "shape.json"))
    expect(page.locator("details[open] td")).to_have_text(["output", "f32 [1]", "f32 [1, 1]"])


def test_the_keyboard_finds_a_result_whose_link_lasts(job, visit):
    job.write(*range(1, 121))
    page = visit(job("out"))
    page.keyboard.press("/")
    page.get_by_role("button", name="Show more (20 left)").press("Enter")
    expect(page.get_by_role("link", name="n101")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("N117 pass")
    expect(page.get_by_role("status")).to_have_text("1 of 120 results")
    for _ in range(page.locator("select").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_contain_text("n117")
    page.reload()
    expect(page.locator("h2")).to_contain_text("n117")


def test_it_shows_the_comparison_the_skips_and_the_environment(job, visit):
    job("old", ON_1="wrong", ON_2="wrong")
    page = visit(job("new", "--baseline", "old", ON_1="wrong", ON_3="decline", VERSION="2.0", TEXT="no such engine"))
    expect(page.locator("summary")).to_contain_text(["lost coverage", "known drift"])
    for tab, texts in {
        "Baseline": ["was drift, now pass", "libscripted1.02.0"],
        "Skipped": ["no such engine"],
        "Environment": ["libscripted2.0", "--baseline old"],
    }.items():
        page.get_by_role("link", name=tab, exact=True).click()
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)


def test_work_that_did_not_run_comes_first(job, visit):
    page = visit(job("out", "--backend", "./absent.so"))
    expect(page.locator("h1")).to_contain_text("✕ INCOMPLETE")
    expect(page.locator("main .card").first).to_contain_text("4 planned (case, backend) pairs did not run")


def test_names_and_messages_stay_text(job, visit):
    name = "<!--<script></script><img src=x> {{report}} #&=+% \x1b\u202e"
    job.write(job.case(1, name=name, source="javascript:void(0)"))
    page = visit(job("out", ON_1="fail", TEXT=os.fsdecode(b"<img src=y>\xff")))
    page.locator("h3 a").click()
    expect(page.locator("h2")).to_contain_text(r"<!--<script></script><img src=x> {{report}} #&=+% \x1b\u202e")
    expect(page.locator("main")).to_contain_text("<img src=y>\ufffd")
    expect(page.locator("img, a[href^=javascript]")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_aa_asks(job, visit, scheme):
    page = visit(job("out"))
    page.emulate_media(color_scheme=scheme)

    def luminance(name):
        colour = page.evaluate("name => getComputedStyle(document.body).getPropertyValue('--' + name)", name)
        channels = [value / 255 for value in bytes.fromhex(colour.strip().removeprefix("#"))]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    assert (luminance("page") > 0.5) == (scheme == "light")
    pairs = [(text, ground) for text in ("text", "quiet", "link") for ground in ("page", "card", "inset")]
    for pair in pairs + [(tone, f"{tone}-fill") for tone in ("good", "bad", "warn")]:
        dark, light = sorted(map(luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, pair


def test_timings_stand_side_by_side(job, visit):
    expect(visit(job("plain")).get_by_role("link", name="Speed")).to_have_count(0)
    job.write(job.case(1, name="<b>n1"), 2)
    arguments = ["bench", *job.arguments("out", "--backend", "cpu", "--seconds", 0.01)[1:]]
    page = visit(job.read(job.opdiff(*arguments, env={"ON_2": "wrong"}), "out"))
    page.get_by_role("link", name="Speed").click()
    rows = page.locator("tbody tr")
    expect(rows.first.locator("td")).to_contain_text(["<b>n1", "forward", "of the copy rate", "of the copy rate"])
    expect(rows.last.locator("td")).to_contain_text(["n2", "forward", "drift", "of the copy rate"])
    rows.last.locator("b a").click()
    expect(page.locator("main")).to_contain_text("Timed forward")


def test_a_peak_that_could_not_be_measured_is_said(job, visit):
    cpu = job.opdiff.build / "lib/opdiff/cpu.so"
    job.opdiff.use_copy(blas=cpu.with_name("blas.so"))
    matmul = {"name": "matmul", "op": "matmul", "inputs": {"input": [8, 8], "other": [8, 8]}}
    page = visit(job.read(job.opdiff.bench([matmul], "--backend", cpu), "report"))
    page.get_by_role("link", name="Speed").click()
    expect(page.locator("tbody")).to_contain_text("no peak")
    expect(page.locator("main")).to_contain_text("GEMM peak in f32 could not be measured: cpu cannot run here")


def test_a_finding_shows_its_inputs_and_arguments(job, visit):
    inputs = {"input": {"shape": [1, 6, 2], "strides": [12, 1, 6]}}
    job.write(2, job.case(12, op="local_response_norm", inputs=inputs, attrs={"size": 4, "alpha": 2.5}))
    run = job("out", "--backend", "faulty:lrn-even-window")
    assert run.status == 1
    card = visit(run).locator("details[open]")
    expect(card).to_contain_text("input: f32 [1, 6, 2], strides [12, 1, 6]")
    expect(card).to_contain_text("alpha = 2.5")


def test_a_models_layers_are_plotted_in_its_order_for_each_backend(job, visit):
    job.write(*(job.case(size, layer=f"<b>block.{size}", step=size) for size in (4, 3, 2, 1)))
    page = visit(job("out", "--backend", "cpu", ON_2="wrong", ON_3="abort"))
    expect(page.locator("p.card").first).to_contain_text("<b>block.2 (exp)")
    page.get_by_role("link", name="first wrong layer").click()
    expect(page.locator("tbody td:first-child")).to_have_text([f"<b>block.{size}" for size in (1, 2, 3, 4)])
    scripted, cpu = page.locator(".layer-plot").all()
    expect(cpu.locator(".right")).to_have_count(4)
    heights = [float(bar.get_attribute("height")) for bar in scripted.locator("rect").all()]
    assert [height > 60 for height in heights] == [False, True, True, False]
    scripted.locator(".wrong").first.click()
    expect(page.locator(".heat-map")).to_be_visible()
