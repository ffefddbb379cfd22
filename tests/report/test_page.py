import os
import shutil

import numpy as np
import pytest

import dmssn
from tests.scenes import save_envi, scene, table

NAMES = ["<b>x<b>", "=1+1", "größe 1", "<img src=x onerror=document.title=1><!--<script>"]


def test_the_page_in_a_browser(tmp_path):
    browser_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser_path and not os.environ.get("CI"):
        pytest.skip("no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    for name in NAMES:
        save_envi(tmp_path / f"in/{name}.hdr", scene()[0])
    (tmp_path / "in/broken.mat").write_text("no")
    dmssn.predict(tmp_path / "in", tmp_path / "out")
    assert {row["scene"] for row in table(tmp_path / "out/objects.csv")} == {*NAMES, "'=1+1"} - {"=1+1"}
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=browser_path).new_page(), []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith(("data:", "file:")) or errors.append(request))
        page.goto((tmp_path / "out/report.html").as_uri())
        for name in NAMES:
            page.select_option("#scenes", label=f"{name} (1)")
            page.locator("#name").get_by_text(name, exact=True).wait_for()
        assert page.locator("b, img").count() == 0 and page.title() == "dmssn report"
        overlays = []
        for level in "0.01", "1":
            page.fill("#threshold", level)
            overlays.append(page.evaluate("document.getElementById('overlay').toDataURL()"))
        assert overlays[0] != overlays[1]
        box, lines = page.locator("#colour").bounding_box(), []
        for row, col in np.argwhere(scene()[1]).mean(0).astype(int), (50, 70):
            page.click(
                "#colour", position={"x": (col + 0.5) / 76 * box["width"], "y": (row + 0.5) / 60 * box["height"]}
            )
            assert f"Row {row}, column {col}: material" in page.inner_text("#pixel")
            lines.append([float(point.split(",")[1]) for point in page.get_attribute("#picked", "points").split()])
        # The object is brightest in the first band and the ground in the last; y points down.
        assert lines[0][0] < lines[0][-1] and lines[1][0] > lines[1][-1]
        page.select_option("#scenes", label="broken (failed)")
        assert "broken.mat" in page.inner_text("#facts") and not errors


def test_a_result_shows_as_a_picture():
    assert dmssn.predict(scene()[0])._repr_png_().startswith(b"\x89PNG")
