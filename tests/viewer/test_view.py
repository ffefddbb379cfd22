"""The real server, in a process of its own."""

import http.client
import io
import json
import shlex
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import dmssn
from dmssn.simulator.series import tray_scan
from tests.browsers import chromium, curves, on_screen, open_scene, shown_ids, shown_rows
from tests.outputs.helpers import agreed_masks
from tests.scenes import listed, save_envi, table
from tests.teaching.test_teach import deepest

SCANS = {name: tray_scan(0, index, (150, 200), 20, rows=4) for index, name in enumerate("ab")}
NAME = "<b>wheat</b>"


def heed_ctrl_c():
    """As in a terminal. A test run in the background ignores the signal, and the server would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Server:
    def __init__(self, folder, *options):
        command = [sys.executable, "-m", "dmssn", "view", folder / "in", "-o", folder / "out", "--no-browser"]
        self.process = subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
        self.address = self.process.stdout.readline().split()[1]
        self.port, self.secret = urlsplit(self.address).port, urlsplit(self.address).path

    def send(self, path, content=None, method="POST", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, json.dumps(content or {}), headers)
        response = connection.getresponse()
        return response.status, response.read()

    def ask(self, what, **content):
        status, body = self.send(self.secret + what, content)
        assert status == 200, body
        return body if what == "picture" else json.loads(body)

    def settle(self):
        for _ in range(600):
            if self.ask("status")["saved"]:
                return
            time.sleep(0.1)
        pytest.fail("the files were not written")

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(60)


@pytest.fixture
def start(tmp_path):
    for name, scan in SCANS.items():
        save_envi(tmp_path / f"in/{name}.hdr", np.asarray(scan.cube), extra=listed("wavelength", scan.cube.wavelengths))
    (tmp_path / "in/broken.mat").write_text("no")
    servers = []
    yield lambda *options: servers.append(Server(tmp_path, *options)) or servers[-1]
    for server in servers:
        server.stop(signal.SIGKILL)


def kernel(kind, number=0, scene="a"):
    scan = SCANS[scene]
    return deepest(scan.ids == [key for key, other in scan.kinds.items() if other == kind][number])


def labels_of(folder, name):
    return np.asarray(Image.open(folder / f"out/labels/{name}.tif"))


def test_from_a_folder_to_saved_files(start, tmp_path, cli):
    server = start()
    with chromium(server.address) as page:

        def use(key, *points):
            page.keyboard.press(key)
            with page.expect_response(lambda response: response.url.endswith(("/click", "/edit", "/undo"))):
                if points:
                    page.mouse.move(*on_screen(page, *points[0]))
                    page.mouse.down()
                    page.mouse.move(*on_screen(page, *points[-1]), steps=3)
                    page.mouse.up()
            page.wait_for_selector("#stage:not(.busy)")
            assert page.is_hidden("#notice"), page.inner_text("#notice")
            return len(shown_rows(page))

        page.get_by_text("broken.mat").wait_for()
        open_scene(page, "a")
        count, (row, col) = len(SCANS["a"].kinds), kernel("wheat", 1)
        assert len(shown_rows(page)) == count

        page.keyboard.down("Shift")
        for point in (row, col), (5, 5):
            page.mouse.click(*on_screen(page, *point))
            page.get_by_text("row {}, column {}".format(*point)).wait_for()
        page.keyboard.up("Shift")
        values = np.asarray(SCANS["a"].cube)
        assert np.array(curves(page)[-2:], object)[:, 1].tolist() == [values[row, col].tolist(), values[5, 5].tolist()]

        assert use("d", kernel("tile")) == count - 1
        for label, kind in (NAME, "wheat"), ("barley", "barley"):
            page.fill("#label", label)
            use("Enter", kernel(kind))
        assert use("s", (row - 15, col), (row + 15, col)) == count
        assert use("m", (row, col - 3), (row, col + 3)) == count - 1
        assert use("r", kernel("barley", 1)) == count - 2
        assert use("a", kernel("barley", 1)) == count - 1
        assert use("b", (10, 10), (10, 30)) == count
        assert use("e", (2, 20), (20, 20)) == count and page.evaluate("!picture.objectAt([10, 20])")
        with page.expect_response("**/undo"):
            page.keyboard.press("Control+z")
        page.wait_for_selector("#stage:not(.busy)")
        ids, rows = shown_ids(page), shown_rows(page)
        assert len(rows) == count and ids[10, 10] == ids[10, 20] == ids[10, 30] > 0 and page.locator("b").count() == 0

        plotted = [y for _, y in curves(page)[:count]]
        page.click("#save")
        page.wait_for_selector("#done[open]")
        command = shlex.split(page.inner_text("#command"))

    saved = table(tmp_path / "out/objects.csv")
    assert (labels_of(tmp_path, "a") == ids).all() and list(agreed_masks(tmp_path / "out")) == ["a", "b"]
    assert [(x["label"], x["area"]) for x in saved if x["scene"] == "a"] == [(x["label"], x["area"]) for x in rows]
    means = [x for x in table(tmp_path / "out/spectra.csv") if (x["scene"], x["statistic"]) == ("a", "mean")]
    np.testing.assert_allclose(plotted, np.array([list(x.values())[3:] for x in means], float), rtol=1e-2)
    assert {x["label"] for x in saved if x["scene"] == "b"} == {NAME, "barley"}
    assert server.stop() == 0

    # The command, and the saved clicks, each give the other scan what the viewer gave it.
    words = [{"NEW_SCANS": tmp_path / "in/b.hdr", "NEW_RESULTS": tmp_path / "again/out"}.get(x, x) for x in command[1:]]
    assert cli(*words)[0] == 0 and (labels_of(tmp_path / "again", "b") == labels_of(tmp_path, "b")).all()
    assert (
        dmssn.teach(tmp_path / "out/clicks.csv").predict(tmp_path / "in/b.hdr").labels == labels_of(tmp_path, "b")
    ).all()


def test_edits_survive_a_kill_and_a_later_predict_and_can_be_trained_on(start, tmp_path, refused):
    server = start()
    server.ask("click", scene="a", points=[kernel("tile")], label="background")
    before = server.ask("edit", scene="a", edit="remove", points=[kernel("wheat")])
    server.stop(signal.SIGKILL)

    server = start()
    assert (
        server.ask("scene", scene="a")["outlines"] == before["outlines"]
        and before["count"] == len(SCANS["a"].kinds) - 2
    )
    assert "another dmssn view" in refused("view", tmp_path / "in", "-o", tmp_path / "out", "--no-browser")
    server.ask("edit", scene="a", edit="remove", points=[kernel("wheat", 1)])
    assert server.stop(signal.SIGTERM) == 0
    corrected = labels_of(tmp_path, "a")
    assert corrected.max() == before["count"] - 1 and not corrected[kernel("tile")]

    save_envi(tmp_path / "other/a.hdr", np.asarray(SCANS["b"].cube))
    for inputs in "in", "other":
        dmssn.predict(tmp_path / inputs, tmp_path / "out", model="rx", overwrite=True)
    assert (labels_of(tmp_path, "a") == corrected).all() and list(agreed_masks(tmp_path / "out")) == [
        "a",
        "b",
        "other_a",
    ]
    config = {"training": {"epochs": 1, "fewest_scenes": 1, "batch_size": 1}}
    assert list(dmssn.train(tmp_path / "out", tmp_path / "run", config=config).scenes["training"]) == ["a"]

    server = start("--threshold", "0.99")  # merely opening a folder changes no result
    server.settle()
    assert server.stop() == 0 and (labels_of(tmp_path, "a") == corrected).all()

    server = start()
    for _ in range(3):
        scene = server.ask("undo")
    assert scene["count"] == len(SCANS["a"].kinds) and server.stop() == 0
    assert labels_of(tmp_path, "a").max() == scene["count"] and not (tmp_path / "out/model.safetensors").exists()


def test_who_may_ask_and_for_what(start, tmp_path):
    server = start()
    status, own = server.secret + "status", f"127.0.0.1:{server.port}"
    assert server.send(status, Origin=f"http://{own}")[0] == 200
    assert server.send(status, Host="localhost:9999", Origin="http://localhost:9999")[0] == 200  # through a tunnel
    for path in "/", "/status", server.secret[:-2] + "/status", "/x" + server.secret[1:] + "status":
        assert server.send(path)[0] == server.send(path, method="GET")[0] == 403
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.test"},
    ):
        assert server.send(status, **headers)[0] == 403
    np.save(tmp_path / "private.npy", np.ones((9, 9, 3)))
    for path in "../private.npy", "%2e%2e/private.npy", "out/objects.csv":
        assert server.send(server.secret + path, method="GET")[0] == 404
    for name in "../private", str(tmp_path / "private.npy"), ".journal":
        for what in "scene", "stored", "facts", "picture", "pixel", "click":
            assert server.send(server.secret + what, {"scene": name, "label": "x"})[0] == 400
    assert server.send(server.secret + "click", {"scene": "a", "points": [[999, 0]], "label": "x"})[0] == 400
    assert "broken.mat" in server.ask("scene", scene="broken")["error"] and server.ask("status")["steps"] == 0

    window = Image.open(io.BytesIO(server.ask("picture", scene="a", window=[40, 60, 90, 130], bands=[3, 9, 17])))
    values = np.asarray(SCANS["a"].cube)[40:90, 60:130]
    for channel, band in zip(np.asarray(window).transpose(2, 0, 1), (3, 9, 17)):
        assert (np.diff(channel.ravel()[np.argsort(values[..., band].ravel())].astype(int)) >= 0).all() and np.ptp(
            channel
        )

    server.settle()
    server.ask("click", scene="a", points=[kernel("tile")], label="background")
    server.ask("apply")
    server.ask("cancel")
    server.settle()
    assert labels_of(tmp_path, "b")[kernel("tile", scene="b")] and not labels_of(tmp_path, "a")[kernel("tile")]
