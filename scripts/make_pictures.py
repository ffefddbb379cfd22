"""Remake docs/images from the bundled model: the demo, its worst simulated scenes, and the viewer."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import dmssn
from dmssn.io.formats.envi import write_envi
from dmssn.report.pictures import side_by_side
from dmssn.simulator import simulate_scene
from dmssn.simulator.series import tray_scan

IMAGES = Path(__file__).parents[1] / "docs/images"
SEED, SCENES = 77, 30


def worst(view: str) -> Image.Image:
    """The scene of a view with the lowest F1."""
    scenes = [simulate_scene(SEED, i, view=view, size=128, empty=False, most_bands=64) for i in range(SCENES)]
    scored = [dmssn.metrics.saliency(dmssn.predict(scene.cube).saliency, scene.mask)["f1"] for scene in scenes]
    scene = scenes[np.nanargmin(scored)]
    return side_by_side(dmssn.predict(scene.cube), scene.mask)


def viewer(folder: Path) -> None:
    """A tray after three clicks."""
    scan = tray_scan(3, 0, (480, 640), rows=9)
    write_envi(folder / "tray_01.hdr", scan.cube)
    command = [sys.executable, "-m", "dmssn", "view", folder / "tray_01.hdr", "-o", folder / "out", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.goto(server.stdout.readline().split()[1])
        page.wait_for_selector("#scene[data-shown]")
        for kind, label in ("tile", "background"), ("wheat", "wheat"), ("barley", "barley"), ("barley", None):
            number = max(number for number, other in scan.kinds.items() if other == kind)
            if label:
                page.fill("#label", label)
            else:
                page.click("[data-tool=look]")
            point = np.argwhere(scan.ids == number).mean(0).round().tolist()
            page.evaluate("point => picture.events.click(point, {})", point)
            page.wait_for_timeout(3000)
        page.screenshot(path=IMAGES / "viewer.png")
        server.terminate()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        dmssn.demo(folder)
        shutil.copy(Path(folder, "demo.png"), IMAGES)
        viewer(Path(folder))
    Image.fromarray(np.vstack([worst(view) for view in ("ground", "drone", "aerial")])).save(
        IMAGES / "failures.jpg", quality=85
    )
