import numpy as np
import pytest
from scipy import ndimage

import dmssn
from dmssn.simulator.series import page_scan, tray_scan
from tests.scenes import ground, iou, listed, save_envi, table

LABELS = {"tile": "background", "wheat": "wheat", "barley": "barley"}


def deepest(mask):
    return divmod(int(ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1].argmax()), mask.shape[1])


def three_clicks(scan):
    return [(*deepest(scan.mask(kind)), label) for kind, label in LABELS.items()]


def named_rightly(result, scan):
    found = {x.id: x.label for x in result.objects}
    kernels = [(number, kind) for number, kind in scan.kinds.items() if kind != "tile"]
    return np.mean([found.get(result.labels[deepest(scan.ids == number)]) == kind for number, kind in kernels])


@pytest.fixture(scope="module")
def first():
    return tray_scan(0, 0)


@pytest.fixture(scope="module")
def later():
    return tray_scan(0, 1)


@pytest.fixture(scope="module")
def model(first):
    return dmssn.teach([(first.cube, three_clicks(first))])


@pytest.mark.parametrize("gain", [1, 0.01, 300])
def test_three_clicks_drop_a_tile_and_name_kernels_at_any_brightness(model, later, gain):
    result = model.predict(dmssn.Cube(gain * np.asarray(later.cube), later.cube.wavelengths))
    assert not result.mask[later.mask("tile")].any() and named_rightly(result, later) == 1
    assert len(result.objects) == len(later.kinds) - 1 and all(0.5 < x.confidence <= 1 for x in result.objects)


def test_one_click_drops_a_kind_and_leaves_the_rest_alone(first, later):
    result, before = dmssn.teach([(first.cube, three_clicks(first)[:1])]).predict(later.cube), dmssn.predict(later.cube)
    near_tile = ndimage.binary_dilation(later.mask("tile"), iterations=5)
    assert before.mask[later.mask("tile")].mean() > 0.95 and not result.mask[near_tile].any()
    assert (result.saliency == before.saliency)[~near_tile].all()
    assert {x.label for x in result.objects} == {x.label for x in before.objects} == {None}


def faint_patches(seed):
    """A bright object, which the network finds, and patches that differ from the ground in three bands alone."""
    cube, (y, x) = ground(120, 160, 24, seed), np.ogrid[:120, :160]
    wide, ripple = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(120, 160, 2)), (9, 9, 0)
    ).T.swapaxes(1, 2)
    cube *= np.exp(3 * wide[..., None] * np.linspace(-1, 1, 24) + 3 * ripple[..., None] * np.cos(np.linspace(0, 6, 24)))
    bright = (y - 60) ** 2 + (x - 80) ** 2 < 28**2
    faint = np.any([(y - row - seed) ** 2 + (x - col) ** 2 < 9**2 for row, col in ((18, 20), (98, 22), (20, 140))], 0)
    cube[bright] = np.linspace(0.9, 0.2, 24) * (1 + 0.01 * np.random.default_rng(seed).normal(size=cube[bright].shape))
    cube[faint, 10:13] *= 1.1
    return cube, bright, faint


def test_one_click_adds_a_missed_kind():
    (cube, _, _), (other, bright, faint) = faint_patches(0), faint_patches(3)
    assert dmssn.predict(other).mask[faint].mean() < 0.1
    result = dmssn.teach([(cube, [(18, 20, "mould")])]).predict(other)
    assert iou(result.mask & ~ndimage.binary_dilation(bright, iterations=3), faint) > 0.85
    assert sorted(x.label for x in result.objects) == ["mould", "mould", "mould", "unknown"]


def test_a_clicked_object_does_not_add_a_later_stage_of_its_colour():
    disc = np.hypot(*np.ogrid[-60:60, -80:80]) < 25
    red, green, blue = (0.1 + 0.5 * np.exp(-(((np.arange(24) - peak) / 5) ** 2)) for peak in (20, 12, 4))
    noise = 1 + 0.02 * np.random.default_rng(0).normal(size=(2, 120, 160, 24))
    clicked, other = noise * [np.where(disc[..., None], *colours) for colours in ((red, green), (blue, red))]
    assert iou(dmssn.teach([(clicked, [(60, 80, "cap")])]).predict(other).mask, disc) > 0.95


@pytest.mark.parametrize("order", [1, -1])
def test_opposite_clicks_on_one_object_share_it(order):
    cube, bright, _ = faint_patches(0)
    mask = dmssn.teach([(cube, [(60, 66, "thing"), (60, 94, "background")][::order])]).predict(cube).mask
    assert mask[:, :76][bright[:, :76]].mean() > 0.9 and mask[:, 85:].sum() == 0


def test_what_is_like_nothing_taught_is_unknown(first, later):
    result = dmssn.teach([(first.cube, three_clicks(first)[1:])]).predict(later.cube)
    assert result.objects[result.labels[deepest(later.mask("tile"))] - 1].label == "unknown"


def test_touching_objects_of_different_names_are_separate():
    def scan(seed, gap):
        cube, ids = 0.2 * ground(100, 140, 16, seed), np.zeros((100, 140), int)
        ids[35:65, 30:60], ids[35:65, 60 + gap : 90 + gap] = 1, 2
        for number, slope in (1, 0.1), (2, -0.1):
            cube[ids == number] += 0.6 + slope * np.linspace(-1, 1, 16)
        return cube, ids

    cube, ids = scan(1, 0)
    assert len(dmssn.predict(cube).objects) == 1
    for taught_on, second in (scan(0, 25)[0], 100), (cube, 75):
        result = dmssn.teach([(taught_on, [(50, 45, "a"), (50, second, "b")])]).predict(cube)
        assert [x.label for x in result.objects] == ["a", "b"]
        assert min(iou(result.labels == number, ids == number) for number in (1, 2)) > 0.85


def test_one_of_two_inks():
    page, other = page_scan(0, 0), page_scan(0, 1)
    clicks = [(*deepest(page.mask("second")), "background"), (*deepest(page.mask("first")), "ink")]
    assert iou(dmssn.predict(other.cube).mask, other.mask("first")) < 0.6
    assert iou(dmssn.teach([(page.cube, clicks)]).predict(other.cube).mask, other.mask("first")) > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_any_clicks_are_obeyed_where_they_were_made(seed):
    rng, cube = (
        np.random.default_rng(seed),
        np.pad(faint_patches(seed)[0], ((5, 0), (9, 0), (0, 0)), constant_values=np.nan),
    )
    clicks = [
        (5 + int(rng.integers(120)), 9 + int(rng.integers(160)), str(rng.choice(["background", "a", "b"])))
        for _ in range(6)
    ]
    taught = dmssn.teach([(cube, clicks)])
    result = taught.predict(cube)
    assert sorted(click[1:] for click in taught.clicks) == sorted(clicks)
    for row, col, label in clicks:
        number = result.labels[row, col]
        assert (result.objects[number - 1].label if number else "background") == label


@pytest.mark.parametrize("label", ["background", "thing"])
def test_scenes_with_next_to_nothing_in_them(label):
    black = np.zeros((40, 50, 2), "f4")
    black[10:20, 10:22] = 0.3, 0.6
    scenes = [np.ones((8, 8, 2)), ground(30, 200, 2), black, -ground(20, 20, 2)]
    for cube in scenes:
        taught = dmssn.teach([(cube, [(12 % len(cube), 12 % len(cube), label)])])
        for other in scenes:
            result = taught.predict(other)
            assert np.isfinite(result.saliency).all() and all(
                x.confidence is None or 0 <= x.confidence <= 1 for x in result.objects
            )
        assert taught.predict(cube).mask[12 % len(cube), 12 % len(cube)] == (label == "thing")


def test_a_saved_model_is_the_same_and_can_be_taught_on(model, first, later, tmp_path):
    half = dmssn.teach([(first.cube, three_clicks(first)[:2])], tmp_path / "half.safetensors")
    loaded = dmssn.load_model(tmp_path / "half.safetensors")
    assert (
        loaded.clicks == half.clicks
        and (loaded.predict(later.cube).saliency == half.predict(later.cube).saliency).all()
    )
    whole = dmssn.teach([(first.cube, three_clicks(first)[2:])], from_=tmp_path / "half.safetensors")
    assert whole.clicks == model.clicks and len(half.clicks) == 2
    assert [x.label for x in whole.predict(later.cube).objects] == [x.label for x in model.predict(later.cube).objects]


def test_another_camera_is_resampled_or_refused(model, later):
    values, wavelengths = np.asarray(later.cube), later.cube.wavelengths
    assert named_rightly(model.predict(dmssn.Cube(values[..., ::-2], wavelengths[::-2])), later) > 0.95
    for cube in (
        values[..., :50],
        dmssn.Cube(values, wavelengths + 600),
        dmssn.Cube(values[..., ::14], wavelengths[::14]),
    ):
        with pytest.raises(dmssn.InputError, match=r"bands|nm"):
            model.predict(cube)


@pytest.fixture
def files(tmp_path, first, later):
    for name, scan in ("a", first), ("b", later):
        values = np.array(scan.cube)
        values[:4, :4] = np.nan
        save_envi(tmp_path / f"scans/{name}.hdr", values, extra=listed("wavelength", scan.cube.wavelengths))
    return tmp_path


def test_the_command_to_named_tables(files, cli, first):
    rows = [f"scans\\a.hdr; {row:.3e};{col},0;{label}" for row, col, label in three_clicks(first)]
    text = (
        "\r\n".join(["Cube;Row;Column;Label", *rows, ";;;"])
        .replace("background", "Background. ")
        .replace("barley", "=b")
    )
    (files / "clicks.csv").write_text(text, "utf-8-sig")
    assert cli("teach", files / "clicks.csv", "-o", files / "m.safetensors")[0] == 0
    assert cli("predict", files / "scans", "-o", files / "out", "--model", files / "m.safetensors")[0] == 0
    assert {row["label"] for row in table(files / "out/samples.csv")} == {"wheat", "'=b"}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("scans/a.hdr,240,5,x", "outside"),
        ("scans/a.hdr,1,1,x", "no data"),
        ("scans/gone.hdr,9,9,x", "line 2: the cube scans/gone.hdr does not exist"),
        ("scans/a.hdr,9,9,x\nscans/a.hdr,9,9,y", "both x and y"),
        ("scans/a.hdr,-1,9,x", "not a row"),
        ("scans/a.hdr,9,1.200,x", "not a column"),
        ("scans/a.hdr,9,9,", "no label"),
        ("scans/a.hdr,9,9,red, ripe", "more cells"),
        ("", "no clicks"),
    ],
)
def test_a_bad_click_gets_one_line(files, refused, lines, cause):
    (files / "clicks.csv").write_text(f"cube,row,col,label\n{lines}\n")
    assert cause in refused("teach", files / "clicks.csv", "-o", files / "m.safetensors")
    assert not (files / "m.safetensors").exists()


def test_saving_loses_neither_other_files_nor_other_clicks(model, first, tmp_path):
    (tmp_path / "notes.safetensors").write_text("mine")
    with pytest.raises(dmssn.InputError, match="never replaced"):
        model.save(tmp_path / "notes.safetensors")
    model.save(path := tmp_path / "m.safetensors")
    with pytest.raises(dmssn.InputError, match=r"2 other clicks.*from_="):
        dmssn.teach([(first.cube, three_clicks(first)[:1])], path)
    assert len(dmssn.load_model(path).clicks) == 3 and (tmp_path / "notes.safetensors").read_text() == "mine"
