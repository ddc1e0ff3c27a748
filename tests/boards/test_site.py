import shutil

import numpy as np
import pytest
from board_makers import ODD_NAMES, scored, spoken
from PIL import Image

import silentbench
from silentbench.boards.site import paper_address
from silentbench.papers.published import published_tables

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SYSTEMS = "#board tbody:first-of-type tr:visible .system a"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_board(browser):
    """Build the site, and open its first board from disk. It may ask nothing of the network."""
    faults, pages = [], []

    def call(results=None, **options):
        site = silentbench.leaderboard(results).site
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto(site.absolute().as_uri())
        page.get_by_role("link", name="The whole board").first.click()
        page.wait_for_load_state()
        return page

    yield call
    for page in pages:
        page.close()
    assert not faults


def three_systems():
    scored("gamma", [1] * 8, real_time_factor=10.0, parameters=5, settings={"search": {"beam": 7}})
    scored("alpha", [2] * 7 + [None], real_time_factor=9.0, recipe="paper")
    scored("beta", [6] * 8, real_time_factor=0.5, parameters=40)


def test_a_board_sorts_by_value_with_the_unknown_last(open_board):
    three_systems()
    page = open_board()
    assert page.locator(SYSTEMS).all_inner_texts() == ["gamma", "alpha", "beta"]
    for column, order, names in (
        ("RTF", "ascending", ["beta", "alpha", "gamma"]),
        ("System", "ascending", ["alpha", "beta", "gamma"]),
        ("Parameters", "ascending", ["gamma", "beta", "alpha"]),
        ("Parameters", "descending", ["beta", "gamma", "alpha"]),
    ):
        page.get_by_role("button", name=column).press("Enter")
        assert page.locator(SYSTEMS).all_inner_texts() == names
        assert page.locator(f"[aria-sort={order}]").inner_text() == column


def test_the_filter_narrows_the_table_and_the_plot(open_board):
    three_systems()
    page = open_board()
    assert page.locator(".scatter circle:visible").count() == 3
    page.get_by_role("searchbox").fill("PAPER al")
    assert page.locator(SYSTEMS).all_inner_texts() == ["alpha"]
    assert page.get_by_role("status").inner_text() == "1 of 3 shown"
    page.locator(".scatter circle:visible").click()
    assert page.locator("h1").inner_text() == "alpha"


def test_marks_stand_where_their_figures_are(open_board):
    def centre(locator):
        box = locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    three_systems()
    page = open_board()
    tick = centre(page.locator("th.interval").get_by_text("60%"))
    assert centre(page.locator("#board .value").last)[0] == pytest.approx(tick[0], abs=1)
    plot = page.locator(".scatter")
    x, y = centre(plot.locator("a", has_text="beta").locator("circle"))
    assert x == pytest.approx(centre(plot.get_by_text("0.5", exact=True))[0], abs=1)
    assert y == pytest.approx(centre(plot.get_by_text("60%", exact=True))[1], abs=2)


def test_a_results_page_aligns_its_errors_and_needs_no_script(open_board):
    three_systems()
    page = open_board(java_script_enabled=False)
    page.locator(SYSTEMS).first.click()
    assert page.locator(".confusions li").all_inner_texts() == ["今 → 错 8"]
    assert page.locator(".item").first.locator("mark span").all_inner_texts() == ["今", "错"]
    assert page.locator("dt:text-is('search.beam') + dd").inner_text() == "7"


def test_a_page_of_speech_plays_and_shows_both_sounds(open_board):
    spoken("a", 0.5)
    page = open_board()
    page.locator(SYSTEMS).click()
    page.wait_for_selector("audio")
    page.wait_for_function("[...document.querySelectorAll('audio')].every(a => a.duration)")
    assert page.eval_on_selector_all("audio", "all => all.map(a => a.duration)") == [0.4, 0.6]
    page.locator(".mouths").scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('.mouths').naturalWidth == 120")
    assert page.locator(".confusions li").all_inner_texts() == ["blue → red 8"]
    low, high = (
        np.array(Image.open(f"leaderboard/site/{image.get_attribute('src').removeprefix('../')}"))
        for image in page.locator(".spectrogram").all()
    )
    assert low.shape == high.shape
    assert low.sum(axis=1).argmax() > high.sum(axis=1).argmax() > len(high) / 2


def test_quoted_figures_have_a_page_of_their_own(open_board):
    scored("mine", [1, 2])
    page = open_board(viewport={"width": 360, "height": 700})
    page.get_by_role("link", name="Published tables").click()
    check_is_text_and_fits(page)
    titles = page.locator("h2").all_inner_texts()
    assert len(titles) == len(published_tables())
    assert all("(quoted)" in title for title in titles)


def test_odd_names_stay_text_and_fit_a_phone(open_board):
    names = [*ODD_NAMES, '"><i>中文 #1?/..', "long" * 40]
    for errors, name in enumerate(names):
        card = {"description": name, "paper": "javascript:void(0)"}
        about = {"recipe": name, "dataset": names[0], "settings": {name: name}}
        scored(name, [errors, 1], card=card, real_time_factor=1.0 + errors, **about)
    page = open_board(viewport={"width": 360, "height": 700})
    assert page.locator(SYSTEMS).all_inner_texts() == names
    for number, name in enumerate(names):
        page.locator(SYSTEMS).nth(number).click()
        assert page.locator("h1").inner_text() == name
        check_is_text_and_fits(page)
        page.go_back()
    check_is_text_and_fits(page)
    page.go_back()
    check_is_text_and_fits(page)


def check_is_text_and_fits(page):
    page.wait_for_load_state()
    assert page.locator("b, i, [href^=javascript]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.parametrize(
    ("paper", "address"),
    [
        ("See https://example.org/a?b=1.", "https://example.org/a?b=1"),
        ("Radford et al. (2022), arXiv 2212.04356", "https://arxiv.org/abs/2212.04356"),
        ("doi 10.1145/2601097.2601119", "https://doi.org/10.1145/2601097.2601119"),
        ("javascript:void(0)", None),
        ("data:text/html,x", None),
    ],
)
def test_a_paper_links_only_to_the_web(paper, address):
    assert paper_address(paper) == address


def test_boards_that_differ_in_one_setting_are_drawn_as_a_curve(open_board):
    for name, fps, level, errors in [
        *(("<b>x</b>", fps, 80, errors) for fps, errors in ((2000, 6), (4000, 3), (16_000, 1))),
        ("lone", 2000, 80, 2),
        ("lone", 4000, 70, 2),
    ]:
        simulation = {"camera": {"fps": fps}, "room": {"level": level}, "seed": 0}
        scored(name, [errors] * 8, origin="simulated", simulation=simulation)
    page = open_board()
    page.go_back()
    assert page.locator("figure").count() == 1
    assert page.locator("figcaption bdi").all_inner_texts() == ["<b>x</b>"]
    boxes = [dot.bounding_box() for dot in page.locator("figure circle").all()]
    x, y = (np.diff([box[side] for box in boxes]) for side in "xy")
    assert (x[1] / x[0], y[1] / y[0]) == pytest.approx((2, 2 / 3), abs=0.02)
