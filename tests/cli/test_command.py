import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.scenes import listed, save_envi, save_mask, scene

ROOT = Path(__file__).parents[2]


def test_demo_needs_the_infrared(tmp_path, cli):
    status, output, _ = cli("demo", "-o", tmp_path)
    spectral, colour = map(float, re.search(r"^f1\s+(\S+)\s+(\S+)", output, re.M).groups())
    assert status == 0 and colour < 0.3 < 0.9 < spectral and (tmp_path / "demo.png").exists()


def test_info(tmp_path, cli):
    cube = np.zeros((10, 12, 4), "u2")
    cube[..., 2] = np.arange(12) + 1
    header = save_envi(tmp_path / "a.hdr", cube + 1, extra=listed("wavelength", [460, 550, 620, 800]))
    facts = json.loads(cli("info", header, "--json", "--rgb", tmp_path / "a.png")[1])
    assert (facts["shape"], facts["wavelengths"][0], facts["dtype"]) == ([10, 12, 4], 460, "uint16")
    assert np.asarray(Image.open(tmp_path / "a.png"))[0, -1].argmax() == 0
    assert "460 to 800 nm" in cli("info", header)[1]


def test_heavy_libraries_are_loaded_only_where_needed(tmp_path):
    header = str(save_envi(tmp_path / "a.hdr", scene()[0]))
    script = f"""
import sys
from dmssn.cli import run
assert run(["--help"]) == run(["info", {header!r}]) == 0 and not {{"torch", "numba"}} & set(sys.modules)
assert run(["predict", {header!r}, "-o", {str(tmp_path / "out")!r}]) == 0
assert not {{"lightning", "matplotlib", "sklearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_bad_input_gets_one_line(tmp_path, refused):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "empty.mat").touch()
    (tmp_path / "lone.raw").write_bytes(bytes(99))
    (tmp_path / "nothing").mkdir()
    np.save(tmp_path / "flat.npy", np.ones((9, 9)))
    np.save(tmp_path / "nan.npy", np.full((9, 9, 3), np.nan))
    save_mask(tmp_path / "grey.png", scene()[1])
    for name in "gone.hdr", "notes.txt", "empty.mat", "lone.raw", "nothing", "flat.npy", "nan.npy", "grey.png":
        assert name in refused("predict", tmp_path / name, "-o", tmp_path / "out")
    header = save_envi(tmp_path / "a.hdr", scene()[0])
    for option in ("--threshold", 2), ("--format", "gif"), ("--model", "best"), ("--colour",):
        assert str(option[-1]) in refused("predict", header, "-o", tmp_path / "out", *option)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.stem)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch, cli):
    """`python` and `console` blocks run in order; `sh` blocks need what a test does not have."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for kind, code in re.findall(r"^```(python|console)\n(.*?)^```", text, re.M | re.S):
        if kind == "python":
            exec(code, names)
        for line in re.findall(r"^\$ dmssn (.*)", code, re.M):
            status, _, messages = cli(*shlex.split(line, comments=True))
            assert status == 0, (line, messages)
    links = [link.partition("#")[0] for link in re.findall(r"\]\((?!http|#)([^)]+)\)", text)]
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((ROOT / "examples/tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["result"].objects


def test_nothing_follows_the_commands_last_message():
    script = """
import sys, torch, dmssn.cli
torch.optim.SGD([torch.zeros(1, requires_grad=True)])  # as a command that trains does
sys.argv = ["dmssn", "info", "gone.hdr"]
dmssn.cli.main()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
