"""The page in Chromium: how soon it shows things, and what the server holds.

python benchmarks/viewer.py FOLDER [live] [line] [reports]

FOLDER is that of headline.py. `line` writes a line scan of 8.3 GB there, and removes it again.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import busy_cubes, peak_megabytes, print_table, seconds
from playwright.sync_api import Page, sync_playwright

import dmssn
from dmssn.cube import LazyArray
from dmssn.io.formats.envi import write_envi
from dmssn.outputs.scenes import SceneFolder
from dmssn.simulator.series import tray_scan

TAP = "point => picture.events.click(point, {})"


@contextmanager
def viewing(page: Page, cube: Path) -> Iterator[subprocess.Popen]:
    shutil.rmtree(out := cube.with_name("viewed"), ignore_errors=True)
    command = [sys.executable, "-m", "dmssn", "view", cube, "-o", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[1], wait_until="commit")
            yield server
        finally:
            server.terminate()


def live(page: Page, folder: Path) -> None:
    def row(name: str, cube: Path) -> list[object]:
        start = time.perf_counter()
        with viewing(page, cube):
            page.wait_for_selector("#picture image", state="attached")
            picture = time.perf_counter() - start
            page.wait_for_selector("#scene[data-outlined]")
            objects, times, plotted = time.perf_counter() - start, [], []
            for number, point in enumerate([(93, 410), (493, 850), (900, 1200), (130, 450), (700, 600)]):
                page.get_by_text("Saved", exact=True).first.wait_for()
                page.fill("#label", f"kind {number % 2}")
                page.evaluate("delete $('scene').dataset.outlined; delete $('scene').dataset.shown")
                start = time.perf_counter()
                page.evaluate(TAP, point)
                page.wait_for_function("() => $('scene').dataset.outlined")
                times.append(time.perf_counter() - start)
                page.wait_for_function("() => $('scene').dataset.shown")
                plotted.append(time.perf_counter() - start)
        return [name, picture, objects, float(np.median(times)), max(times), max(plotted)]

    header = ["cube", "first picture, s", "outlines, s", "a click to new outlines, s", "the slowest", "with spectra"]
    print_table(header, (row(*item) for item in busy_cubes(folder).items()))


def line(page: Page, folder: Path) -> None:
    source, path = dmssn.read(busy_cubes(folder)["clutter"]), folder / "line.hdr"

    def lines(rows: slice, cols: slice) -> np.ndarray:
        return source.raw.transpose(2, 0, 1)[:, np.abs(np.arange(rows.start, rows.stop) % 2478 - 1239), cols].transpose(
            1, 2, 0
        )

    write_envi(path, dmssn.Cube(LazyArray((12400, 1680, 200), source.raw.dtype, lines)), "bil")
    with viewing(page, path) as server:

        def zoom() -> None:
            page.wait_for_selector("#scene[data-shown]", timeout=120_000)
            page.evaluate("picture.zoomBy(100)")
            page.wait_for_function(
                "() => picture.state.detail && picture.state.detail.window[2] - picture.state.detail.window[0] < 200"
            )
            page.get_by_text("Saved", exact=True).first.wait_for(timeout=120_000)

        print(f"\nAn 8.3 GB line, opened, zoomed to its pixels and saved: {peak_megabytes(zoom, server.pid):.0f} MB.")
    path.with_suffix(".img").unlink()


def reports(page: Page, folder: Path) -> None:
    scan, many, crowded = tray_scan(1, 0, (512, 512), 60), folder / "500 scenes", folder / "5000 objects"
    for out in many, crowded:
        shutil.rmtree(out, ignore_errors=True)
    dmssn.measure(scan.cube, scan.ids, many)
    scenes = SceneFolder(many, None)
    for number in range(499):
        scenes.commit(replace(scenes.record("scene"), name=f"copy {number}", files={}))
    scenes.write_tables()
    ids = np.kron(np.arange(1, 5001).reshape(50, 100), np.pad(np.hypot(*np.ogrid[-6:7, -6:7]) < 6.5, 2))
    dmssn.measure(
        np.random.default_rng(0).integers(1, 99, (*ids.shape, 200), np.uint16) + 99 * (ids[..., None] > 0).astype("u2"),
        ids,
        crowded,
    )

    def row(out: Path, sign: str) -> list[object]:
        page.goto("about:blank")
        took = seconds(lambda: (page.goto((out / "report.html").resolve().as_uri()), page.wait_for_selector(sign)))
        return [out.name, f"{(out / 'report.html').stat().st_size / 1e6:.0f}", took]

    print_table(
        ["report", "MB", "opens in, s"], [row(many, "#cards canvas[data-drawn]"), row(crowded, "#scene[data-shown]")]
    )


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for part in live, line, reports:
            if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
                part(browser.new_page(viewport={"width": 1366, "height": 768}), Path(sys.argv[1]))
