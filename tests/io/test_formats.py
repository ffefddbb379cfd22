import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
import spectral
import tifffile
from PIL import Image

import dmssn
from tests.scenes import listed, save_envi, scene

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
CUBE = (scene(40, 52, 30)[0] * 4000).astype("u2")
WAVELENGTHS = 400.0 + 20 * np.arange(30)


def hdf5(path, values, matlab=False, **options):
    with h5py.File(path, "w", userblock_size=512 * matlab) as file:
        file.create_dataset("group/cube", data=values, **options)
    return path


def netcdf(path):
    with scipy.io.netcdf_file(path, "w") as file:
        for name, size in zip(("y", "band", "x"), CUBE.transpose(0, 2, 1).shape):
            file.createDimension(name, size)
        file.createVariable("radiance", "i2", ("y", "band", "x"))[:] = CUBE.transpose(0, 2, 1)


def geotiff(path):
    with rasterio.open(path, "w", "GTiff", 52, 40, 30, dtype="uint16", compress="lzw") as file:
        file.write(CUBE.transpose(2, 0, 1))


def band_folder(path):
    path.mkdir()
    for band in range(30):
        Image.fromarray(CUBE[..., band]).save(path / f"band{band + 1}.png")


FORMS = {
    "bsq.hdr": lambda path: save_envi(path, CUBE, "bsq", listed("wavelength", WAVELENGTHS)),
    "bil.hdr": lambda path: save_envi(path, CUBE.astype(">i2"), "bil", offset=3),
    "bip.hdr": lambda path: save_envi(path, CUBE.astype("f8"), "bip"),
    "v5.mat": lambda path: scipy.io.savemat(path, {"cube": CUBE, "map": CUBE[..., 0]}),
    "v73.mat": lambda path: hdf5(path, CUBE.T, matlab=True),
    "packed73.mat": lambda path: hdf5(path, CUBE.T, matlab=True, compression="gzip"),
    "first.h5": lambda path: hdf5(path, CUBE.transpose(2, 0, 1)),
    "chunks.h5": lambda path: hdf5(path, CUBE, chunks=(8, 8, 5), compression="gzip"),
    "classic.nc": netcdf,
    "last.npy": lambda path: np.save(path, CUBE),
    "middle.npy": lambda path: np.save(path, CUBE.transpose(0, 2, 1).copy()),
    "packed.npz": lambda path: np.savez_compressed(path, cube=CUBE, wavelengths=WAVELENGTHS),
    "bands.tif": geotiff,
    "pages.tif": lambda path: tifffile.imwrite(path, CUBE.transpose(2, 0, 1)),
    "folder": band_folder,
}


@pytest.fixture(scope="module")
def saliency():
    return dmssn.predict(CUBE).saliency


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_values_and_saliency(tmp_path, name, saliency):
    FORMS[name](tmp_path / name)
    np.testing.assert_array_equal(dmssn.read(tmp_path / name), CUBE)
    np.testing.assert_allclose(dmssn.predict(tmp_path / name).saliency, saliency, atol=1e-3)


def test_descending_scaled_and_bad_bands_give_the_same_saliency(tmp_path, saliency):
    noise = np.random.default_rng(0).integers(0, 60000, (40, 52, 1), "u2")
    values = np.concatenate([CUBE[..., ::-1], noise, 0 * noise], 2)
    extra = listed("wavelength", [*WAVELENGTHS[::-1], 390, 380]) + listed("bbl", [1] * 30 + [0, 1])
    header = save_envi(tmp_path / "a.hdr", values, extra=extra + "reflectance scale factor = 4000")
    np.testing.assert_allclose(dmssn.predict(header).saliency, saliency, atol=1e-3)


@pytest.mark.parametrize("name", [name for name in FORMS if "." in name])
def test_a_truncated_file_is_refused(tmp_path, name, refused):
    FORMS[name](tmp_path / name)
    data = tmp_path / name.replace(".hdr", ".img")
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    assert data.name in refused("predict", tmp_path / name, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_several_arrays_are_listed(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"raw": CUBE, "clean": CUBE + 1})
    with pytest.raises(dmssn.InputError, match=r"raw \(40 x 52 x 30\), clean .*variable="):
        dmssn.read(tmp_path / "a.mat")
    np.testing.assert_array_equal(dmssn.read(tmp_path / "a.mat", variable="clean"), CUBE + 1)


def test_an_unclear_band_axis_is_said_and_can_be_set(tmp_path, caplog):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((30, 40, 50)))
    assert "unclear" in dmssn.info(tmp_path / "a.npy")["band_axis"] and "band_axis=" in caplog.text
    assert dmssn.read(tmp_path / "a.npy", band_axis=1).shape == (30, 50, 40)


def test_a_pickled_array_is_not_opened(tmp_path):
    np.save(tmp_path / "a.npy", np.empty((9, 9, 3), object), allow_pickle=True)
    with pytest.raises(dmssn.InputError):
        dmssn.read(tmp_path / "a.npy")


def test_bands_and_window():
    cube = dmssn.read(CUBE, wavelengths=WAVELENGTHS, bands="0,2-3,500-540nm", roi="5:20,:30")
    np.testing.assert_array_equal(cube, CUBE[5:20, :30][..., [0, 2, 3, 5, 6, 7]])
    assert cube.wavelengths.tolist() == [400, 440, 460, 500, 520, 540]
    for option in {"bands": "30"}, {"bands": "a"}, {"roi": "0:41,0:5"}, {"wavelengths": [1, 2]}:
        with pytest.raises(dmssn.InputError):
            dmssn.read(CUBE, **option)


def test_specim_references_pair_with_their_capture(tmp_path):
    rng = np.random.default_rng(0)
    white, dark = rng.integers(3000, 4000, (3, 52, 30), "u2"), rng.integers(10, 50, (4, 52, 30), "u2")
    for name, values in ("leaf", CUBE), ("WHITEREF_leaf", white), ("DARKREF_leaf", dark):
        save_envi(tmp_path / f"in/leaf/capture/{name}.hdr", values, "bil", suffix=".raw")
    expected = (CUBE - dark.mean(0)) / (white.mean(0) - dark.mean(0))
    np.testing.assert_allclose(dmssn.read(tmp_path / "in/leaf/capture/leaf.raw"), expected, rtol=1e-5)
    assert list(dmssn.predict(tmp_path / "in", tmp_path / "out").objects) == ["leaf"]


def test_real_calibration(real):
    paths = [real / f"formats/specim_netcdf/{name}.nc" for name in ("capture", "white", "black")]
    raw, white, dark = (scipy.io.netcdf_file(path, mmap=False).variables[path.stem][:].astype(float) for path in paths)
    cube = dmssn.read(paths[0], white=paths[1], dark=paths[2])
    np.testing.assert_allclose(cube, (raw - dark.mean(0)) / (white.mean(0) - dark.mean(0)), rtol=1e-5)
    assert cube.wavelengths[0] == 397.01


def test_real_envi_files_agree_with_other_readers(real, refused, tmp_path):
    headers = [path for folder in ("formats", "closerange") for path in (real / folder).rglob("*.hdr")]
    assert len(headers) == 11
    for header in headers:
        if header.parent.name in ("headers_only", "lfs_pointer"):
            assert header.stem in refused("info", header)
            continue
        cube = dmssn.read(header)
        data = next(
            path for path in header.parent.iterdir() if path != header and header.stem in (path.name, path.stem)
        )
        with rasterio.open(data) as file:
            np.testing.assert_array_equal(cube, file.read().transpose(1, 2, 0))
        if (
            centres := spectral.envi.read_envi_header(str(header)).get("wavelength")
            if "cubert" not in str(header)
            else 0
        ):
            centres = np.array(centres, float)
            np.testing.assert_allclose(cube.wavelengths, centres * (1000 if centres.max() < 10 else 1))
        if min(cube.shape[:2]) < 8:
            assert "at least 8" in refused("predict", header, "-o", tmp_path)
    assert dmssn.read(real / "formats/cubert/Auto017.cue").wavelengths[:2].tolist() == [450, 454]


def test_other_real_files(real):
    for path in (real / "formats/geotiff").iterdir():
        with rasterio.open(path) as file:
            np.testing.assert_array_equal(cube := dmssn.read(path), file.read().transpose(1, 2, 0))
        assert path.name == "enmap.tif" or cube.wavelengths.tolist() == [400, 500]
    path = next((real / "formats/muufl").iterdir())
    np.testing.assert_array_equal(dmssn.read(path), scipy.io.loadmat(path)["hsi_sub"])
    np.testing.assert_array_equal(dmssn.read(path).wavelengths, scipy.io.loadmat(path)["wavelengths"].ravel())
    toys = real / "closerange/stuffed_toys_ms"
    np.testing.assert_array_equal(np.asarray(dmssn.read(toys))[..., 9], Image.open(toys / "stuffed_toys_ms_10.png"))


def test_the_band_axis_of_real_scenes_is_found_in_any_order(real, tmp_path):
    for path in real / "classification/PaviaU.mat", *(real / "saliency/airborne/cubes").iterdir():
        values = next(x for x in scipy.io.loadmat(path).values() if np.ndim(x) == 3)[:90, :70, :80]
        for axis in range(3):
            np.save(tmp_path / f"{path.stem}{axis}.npy", np.moveaxis(values, 2, axis))
            assert dmssn.read(tmp_path / f"{path.stem}{axis}.npy").shape == values.shape, (path, axis)
