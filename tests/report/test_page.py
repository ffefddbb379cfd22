import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.measure import points_in_poly

import dmssn
from dmssn.report.pictures import palette
from dmssn.report.scene import outlines
from dmssn.simulator.series import tray_scan
from tests.browsers import chromium, curves, on_screen, open_scene, program, shown_ids, shown_rows
from tests.scenes import ground, save_envi, scene, table

NAMES = ["<b>x<b>", "=1+1", "größe 1 #&%", "<img src=x onerror=document.title=1><!--<script>"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for name in NAMES:
        save_envi(folder / f"in/{name}.hdr", scene()[0])
    save_envi(folder / "in/tray.hdr", np.asarray(tray_scan(0, 0, (150, 200), 12, rows=4).cube))
    save_envi(folder / "in/bare.hdr", ground(40, 50, 8))
    (folder / "in/broken.mat").write_text("no")
    return dmssn.predict(folder / "in", folder / "out").folder


@pytest.mark.parametrize("seed", range(5))
def test_outlines_hold_exactly_each_objects_pixels(seed):
    labels = ndimage.median_filter(np.random.default_rng(seed).integers(0, 4, (20, 26)), 2) * 7
    centres, rebuilt = np.argwhere(np.ones_like(labels))[:, ::-1], np.zeros(labels.size, int)
    for number, rings in outlines(labels).items():
        crossings = sum(points_in_poly(centres, np.reshape(ring, (-1, 2)).cumsum(0) / 2).astype(int) for ring in rings)
        rebuilt += int(number) * (crossings % 2)
    assert (rebuilt == labels.ravel()).all()


def test_the_page_shows_what_the_files_hold(out):
    rows = [row for row in table(out / "objects.csv") if row["scene"] == "tray"]
    labels = np.asarray(Image.open(out / "labels/tray.tif"))
    with chromium((out / "report.html").as_uri()) as page:
        page.select_option("#sort", "most")
        assert page.locator("#cards strong").all_text_contents()[0] == "tray"
        assert "broken.mat" in page.inner_text("#cards") and page.locator("#gallery a").count() == len(rows) + len(
            NAMES
        )
        page.wait_for_selector("#gallery canvas[data-drawn]")
        open_scene(page, "tray")
        assert (shown_ids(page) == labels).all()
        assert [(x["id"], x["area"]) for x in shown_rows(page)] == [(x["id"], x["area"]) for x in rows]
        assert sorted(map(int, page.locator("#picture .textpoint").all_text_contents())) == list(
            range(1, len(rows) + 1)
        )
        page.get_by_role("columnheader", name="area").click()
        assert [int(x["area"]) for x in shown_rows(page)] == sorted(int(x["area"]) for x in rows)

        page.mouse.click(*on_screen(page, rows[4]["row"], rows[4]["col"]))
        assert page.get_attribute("#table tr[aria-selected=true]", "data-id") == "5"
        mean = next(x for x in table(out / "spectra.csv") if (x["scene"], x["id"]) == ("tray", "5"))
        assert curves(page)[-1][1] == pytest.approx([float(mean[f"band {band}"]) for band in range(12)], rel=1e-3)
        page.click("#table tr[data-id='2']", modifiers=["Shift"])
        assert "object 5" in page.inner_text("#legend") and "object 2" in page.inner_text("#legend")

        page.reload()
        page.wait_for_selector("#table tr[data-id='2'][aria-selected=true]")
        open_scene(page, "bare")
        assert "Nothing was found" in page.inner_text("#advice")
        page.go_back()
        page.go_back()
        page.wait_for_selector("#scene[data-shown=tray]")

        for name in NAMES:
            open_scene(page, name)
            assert page.text_content("#name") == name
        assert page.locator("b, img").count() == 0 and page.title() == "dmssn report"


def test_the_wheel_zooms_and_ids_stay(out):
    with chromium((out / "report.html").as_uri()) as page:
        open_scene(page, "tray")
        row = next(x for x in shown_rows(page) if x["id"] == "7")
        page.mouse.move(*(place := on_screen(page, row["row"], row["col"])))
        width = page.evaluate("picture.ranges().right - picture.ranges().left")
        for _ in range(8):
            page.mouse.wheel(0, -200)
        page.wait_for_function("width => picture.ranges().right - picture.ranges().left < width / 1.5", arg=width)
        page.wait_for_timeout(300)
        assert on_screen(page, row["row"], row["col"]) == pytest.approx(place, abs=3)
        box = page.locator("#picture .textpoint text").get_by_text("7", exact=True).bounding_box()
        assert [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] == pytest.approx(place, abs=8)
        assert page.locator("#picture .textpoint text").get_by_text("7", exact=True).is_visible()


def test_a_scene_of_release_0_1_0_is_shown_whole(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "stored/version-1/results", tmp_path / "out")
    dmssn.predict(scene()[0], old)
    with chromium((old / "report.html").as_uri()) as page:
        open_scene(page, "a")
        assert (shown_ids(page) == np.asarray(Image.open(old / "labels/a.tif"))).all() and shown_ids(page).any()
        page.click("#explain")


def test_firefox_draws_the_outlines_from_disk(out, tmp_path):
    address = (out / "report.html").as_uri() + "#scene=tray"
    command = [
        program("firefox", "firefox-esr"),
        "--headless",
        "--no-remote",
        "--profile",
        tmp_path,
        "--window-size=1366,768",
    ]
    subprocess.run(
        [*command, "--screenshot", tmp_path / "page.png", address], check=True, capture_output=True, timeout=120
    )
    shot = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"), int)
    yellow = (np.abs(shot - (255, 230, 0)).max(2) < 90) & (shot[..., 0] - shot[..., 2] > 150)
    count = sum(row["scene"] == "tray" for row in table(out / "objects.csv"))
    assert ndimage.label(ndimage.binary_dilation(yellow, iterations=2))[1] == count


def test_sixteen_classes_have_sixteen_colours_that_the_eye_tells_apart():
    assert min(deltaE_ciede2000(*pair) for pair in combinations(rgb2lab(palette(16) / 255), 2)) > 10


def test_a_result_shows_as_a_picture():
    assert dmssn.predict(scene()[0])._repr_png_().startswith(b"\x89PNG")
