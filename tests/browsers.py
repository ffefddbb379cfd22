"""Driving the page in a browser, and reading back what it shows."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

CHROMIUM = ("chromium", "chromium-browser", "google-chrome")
# The ids' image, from the outlines that are drawn.
SHOWN_IDS = """() => {
    const [rows, cols] = current.scene.shape, ids = [];
    for (let row = 0; row < rows; row++)
        for (let col = 0; col < cols; col++) ids.push(picture.objectAt([row, col])?.id ?? 0);
    return [rows, ids];
}"""
ON_SCREEN = """([row, col]) => {
    const plot = document.getElementById("picture"), box = plot.getBoundingClientRect();
    const [[left, right], [bottom, top]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
    return [box.left + (col - left) / (right - left) * box.width, box.top + (row - top) / (bottom - top) * box.height];
}"""


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if not path and not os.environ.get("CI"):
        pytest.skip(f"no {names[0]} on the PATH")
    return path


@contextmanager
def chromium(address):
    """A page that must raise no error, and ask for nothing but its own address."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser, errors = playwright.chromium.launch(executable_path=program(*CHROMIUM)), []
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith(("data:", address)) or errors.append(request.url))
        page.goto(address)
        yield page
        assert not errors


def open_scene(page, name):
    page.click("#home")
    page.locator("#cards a", has=page.get_by_text(name, exact=True)).click()
    page.wait_for_function("name => document.getElementById('scene').dataset.shown === name", arg=name)


def on_screen(page, row, col):
    return page.evaluate(ON_SCREEN, [float(row), float(col)])


def shown_ids(page):
    rows, ids = page.evaluate(SHOWN_IDS)
    return np.reshape(ids, (rows, -1))


def shown_rows(page):
    header = page.locator("#table th").all_text_contents()
    cells = page.locator("#table tr[data-id] td").all_text_contents()
    return [dict(zip(header, cells[start : start + len(header)])) for start in range(0, len(cells), len(header) or 1)]


def curves(page):
    return page.evaluate("document.getElementById('spectra').data.map(({x, y}) => [x, y])")
