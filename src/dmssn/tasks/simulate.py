"""`simulate` and `demo`: made-up scenes on disk."""

import os
from pathlib import Path

from dmssn.errors import require, require_choice
from dmssn.io.atomic import claim
from dmssn.io.formats.envi import envi_files, write_envi
from dmssn.io.formats.images import write_png
from dmssn.io.maps import write_map
from dmssn.progress import Progress, counter
from dmssn.simulator import VIEWS, simulate_scene
from dmssn.spectral.stream import in_threads


def simulate(
    output: str | os.PathLike[str],
    count: int,
    *,
    seed: int = 0,
    bands: int | None = None,
    size: int = 256,
    view: str | None = None,
    empty: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write `cubes/` in ENVI and `masks/` in PNG, and return the cubes' headers.

    Args:
        output: The data set's folder.
        count: The number of scenes. A seed's first scenes are the same whatever the count.
        seed: Another seed gives other scenes.
        bands: Use one camera, with this many bands over 400-1000 nm. By default each scene has its own.
        size: Pixels a side.
        view: One of `dmssn.simulator.VIEWS`, such as `ground`, `drone` or `bench`. By default, a mix.
        empty: Make scenes with no object.
        overwrite: Replace earlier scenes.
        progress: Called as scenes finish.

    Example:
        >>> headers = dmssn.simulate("scenes", 10, bands=60, view="table")
    """
    require(1 <= count <= 1_000_000, f"The count must be from 1 to 1,000,000, not {count}.")
    require(bands is None or 3 <= bands <= 1000, f"--bands must be from 3 to 1,000, not {bands}.")
    require(16 <= size <= 2048, f"--size must be from 16 to 2,048 pixels, not {size}.")
    require(size**2 * (bands or 0) <= 1 << 29, f"{size} x {size} x {bands} is over the limit of 2^29 values a scene.")
    require_choice("view", view or "ground", VIEWS)
    names = [f"scene_{seed}_{index:05}" for index in range(count)]
    cubes, masks = (
        [Path(output, kind, name + end) for name in names] for kind, end in (("cubes", ".hdr"), ("masks", ".png"))
    )
    claim([*masks, *(file for cube in cubes for file in envi_files(cube))], overwrite)
    advance, most = counter(progress, "Simulating", count), min(1000, (1 << 28) // size**2)

    def make(index: int) -> None:
        scene = simulate_scene(seed, index, size=size, bands=bands, view=view, empty=empty or None, most_bands=most)
        write_map(masks[index], scene.mask)
        write_envi(cubes[index], scene.cube)
        advance()

    in_threads(make, range(count))
    return cubes


def demo(output: str | os.PathLike[str] = "demo") -> dict[str, dict[str, float]]:
    """Find an object that cannot be seen in colour, and save the scene and `demo.png`.

    Returns:
        The scores from all bands, and those of the same model from the colour picture alone.

    Example:
        >>> dmssn.demo("demo")["all 120 bands"]["f1"]
    """
    from dmssn.metrics import saliency
    from dmssn.models.loading import shared_model
    from dmssn.report.pictures import side_by_side
    from dmssn.spectral.colour import render_rgb

    folder, model = Path(output), shared_model("universal", "auto")
    scene = simulate_scene(17, size=320, bands=120, view="hidden")
    result = model.predict(scene.cube)
    from_colour = model.predict(render_rgb(scene.cube, result.good_bands, result.valid)[0])
    write_envi(folder / "demo_scene.hdr", scene.cube)
    write_map(folder / "demo_mask.png", scene.mask)
    write_png(folder / "demo.png", side_by_side(result, scene.mask))
    return {
        "all 120 bands": saliency(result.saliency, scene.mask),
        "colour only": saliency(from_colour.saliency, scene.mask),
    }
