"""The HTML page, in real Chromium: `$CHROMIUM`, or the one on the path."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from pytest import approx

NAMES = ["</script><img src=x onerror=alert(1)>", "left rib", "right rib"]
COLOURS = "--colour red --colour lime --colour blue"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def visit(browser):
    """Opens a.html with no network. The page may neither fail nor ask for anything."""
    faults, contexts = [], []

    def run(width=1000, height=600, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, offline=True, **options))
        page, address = contexts[-1].new_page(), Path("a.html").resolve().as_uri()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        expect(page.locator("#status")).to_be_hidden(timeout=30_000)
        return page

    yield run
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def blocks(isomarch):
    """Three blocks of 10 mm in a row along x: red, green and blue."""
    np.save("a.npy", np.repeat([1, 0, 2, 0, 3], [10, 5, 10, 5, 10])[:, None, None] * np.ones((10, 10), "u1"))
    Path("names.csv").write_text("".join(f"{number},{name}\n" for number, name in enumerate(NAMES, 1)))
    isomarch(f"mesh a.npy --labels --blocky --names names.csv --units mm {COLOURS} -o a.html")


def seen(page):
    """Where the canvas is red, green and blue."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    shot = page.locator("canvas").screenshot(style="main > :not(canvas) { visibility: hidden }")
    pixels = np.array(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)
    return [pixels[..., own] > np.delete(pixels, own, axis=-1).max(axis=-1) + 100 for own in range(3)]


def areas(page):
    return [int(mask.sum()) for mask in seen(page)]


def middle(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def drag(page, dx, dy, button="left"):
    page.mouse.move(300, 450)
    page.mouse.down(button=button)
    page.mouse.move(300 + dx, 450 + dy, steps=3)
    page.mouse.up(button=button)


def test_the_mouse_turns_pans_and_zooms_and_the_scale_bar_is_true(blocks, visit):
    page = visit()
    page.click("#front")
    red, _, blue = seen(page)
    length = float(page.inner_text("#ruler").removesuffix(" mm"))
    assert (middle(blue) - middle(red))[0] / 30 == approx(
        page.locator("#ruler").bounding_box()["width"] / length, rel=0.01
    )
    drag(page, 40, -30, "right")
    assert middle(seen(page)[0]) - middle(red) == approx([40, -30], abs=1)
    page.mouse.wheel(0, 300)
    assert areas(page)[0] < 0.6 * red.sum()
    drag(page, 393, 0)
    red, _, blue = seen(page)
    assert middle(red)[0] > middle(blue)[0]


def test_fingers_turn_and_pinch_on_a_phone(blocks, visit):
    page = visit(390, 760, has_touch=True, is_mobile=True)
    session = page.context.new_cdp_session(page)

    def swipe(*steps):
        for kind, fingers in zip(["touchStart", "touchMove", "touchEnd"], [*steps, []], strict=True):
            points = [{"x": x, "y": 300, "id": index} for index, x in enumerate(fingers)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    page.tap("#front")
    before = areas(page)[1]
    swipe([100, 300], [150, 250])
    assert areas(page)[1] == approx(before / 4, rel=0.1)
    swipe([100], [296])
    assert sorted(areas(page))[1] < 0.05 * before
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_objects_are_listed_as_text_and_can_be_hidden_faded_isolated_and_picked(blocks, visit):
    page = visit()
    rows = page.locator("#list li")
    assert rows.locator("span").all_inner_texts() == NAMES and rows.locator("small").first.inner_text() == "1000 mm³"
    page.mouse.click(*middle(seen(page)[2]))
    expect(page.locator("#details")).to_contain_text("right rib (label 3)")
    page.mouse.click(30, 100)
    rows.nth(0).locator("input").click()
    rows.nth(1).locator(".fade").click()
    assert [area > 0 for area in areas(page)] == [False, False, True]
    rows.nth(0).locator(".only").click()
    assert [area > 0 for area in areas(page)] == [True, False, False]
    page.fill("#search", "2, 3")
    expect(page.locator("#count")).to_have_text("2 of 3")
    page.fill("#search", "RIB right")
    expect(page.locator("#count")).to_have_text("1 of 3")
    page.click("#only")
    assert [area > 0 for area in areas(page)] == [False, False, True]


def test_a_cut_shows_what_lies_within(isomarch, visit):
    np.save("a.npy", np.pad(np.pad(np.full((10, 10, 10), 2, "u1"), 5, constant_values=1), 1))
    isomarch("mesh a.npy --labels --blocky --colour red --colour lime -o a.html")
    page = visit()
    page.click("#top")
    assert areas(page)[1] == 0
    page.select_option("#axis", "2")
    red, green, _ = areas(page)
    assert red == approx(3 * green, rel=0.03) and page.inner_text("#cut-text") == "10.50"


def test_frames_follow_the_slider_and_values_get_a_bar(isomarch, visit):
    frames = np.zeros((3, 12, 6, 6), "u1")
    for index, frame in enumerate(frames):
        frame[: 4 * index + 4] = 1
    np.save("a.npy", frames)
    isomarch("mesh a.npy --axes txyz --frame all --blocky --colour red -o a.html")
    page = visit()
    page.click("#front")
    first = areas(page)[0]
    page.locator("#frame").press("End")
    assert areas(page)[0] == approx(3 * first, rel=0.03) and page.locator("#list li").count() == 1
    isomarch("mesh --expr sphere(0.5) --colour-by curvature --colour-range 0:2 --colormap turbo -o a.html")
    page = visit()
    assert page.inner_text("#bar").split() == ["2", "1.5", "1", "0.5", "0"]
