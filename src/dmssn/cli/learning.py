"""train, simulate, encode, decode and export."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dmssn
from dmssn.cli.options import CubePath, Device, Json, OutputFolder, Overwrite, Seed
from dmssn.cli.terminal import progress_bars, say, say_json, say_scores

CubeOutput = Annotated[Path, Option("--output", "-o", metavar="FILE", help="ENVI (.hdr), GeoTIFF (.tif) or .npy.")]


def teach(
    clicks: Annotated[
        Path, Argument(metavar="CLICKS.csv", help="Columns: cube, row, col, label. A label is background, or any name.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL.safetensors", help="The model's file.")],
    from_: Annotated[str, Option("--from", help="The model to build on. A taught one keeps its clicks.")] = "universal",
    overwrite: Overwrite = False,
    device: Device = "auto",
    **reading: Any,
) -> None:
    """Teach a model in a few clicks what to keep, drop and name."""
    with progress_bars() as progress:
        model = dmssn.teach(
            clicks, output, from_=from_, overwrite=overwrite, device=device, progress=progress, **reading
        )
    say(f"Clicks: {len(model.clicks)}. Names: {', '.join(model.labels) or 'none'}.")
    say(f"Use it with: dmssn predict INPUT -o DIR --model {shlex.quote(str(output))}")


def train(
    data: Annotated[
        Path, Argument(metavar="DATA", help="A folder with cubes/ and masks/, HSOD-BIT, HS-SOD, or: simulated.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run's folder.")],
    preset: Annotated[str | None, Option(help="universal (the default) or paper.")] = None,
    from_: Annotated[
        str | None,
        Option("--from", help="universal, a model file or scratch. By default few scenes fine-tune universal."),
    ] = None,
    config: Annotated[Path | None, Option(help="A TOML file that changes the preset.")] = None,
    epochs: Annotated[int | None, Option(help="In place of the recipe's.")] = None,
    split: Annotated[str | None, Option(help="Keep test scenes out: dmssn, smn, or a file that lists them.")] = None,
    seed: Annotated[int | None, Option(help="In place of the recipe's.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue from the last finished epoch.")] = False,
    overwrite: Overwrite = False,
    cache: Annotated[Path | None, Option(help="A folder of prepared scenes that runs can share.")] = None,
    device: Device = "auto",
    devices: Annotated[int, Option(help="Processes on each node.")] = 1,
    nodes: Annotated[int, Option(help="Machines.")] = 1,
    precision: Annotated[str, Option(help="auto, 32, bf16-mixed or 16-mixed.")] = "auto",
    **reading: Any,
) -> None:
    """Train or fine-tune a model."""
    with progress_bars() as progress:
        run = dmssn.train(
            data,
            output,
            preset=preset,
            from_=from_,
            config=config,
            epochs=epochs,
            split=split,
            seed=seed,
            resume=resume,
            overwrite=overwrite,
            cache=cache,
            device=device,
            devices=devices,
            nodes=nodes,
            precision=precision,
            progress=progress,
            **reading,
        )
    if run.leader:
        keys = [key for key in ("mae", "f1", "auc", "ap") if all(key in row for row in run.scores.values())]
        say_scores({group: {key: row[key] for key in keys} for group, row in run.scores.items()})
        say(f"The model is {run.model}. Open {output / 'report.html'}")


def simulate(
    output: OutputFolder,
    count: Annotated[int, Option("--count", "-n", help="The number of scenes.")],
    seed: Seed = 0,
    bands: Annotated[
        int | None, Option(help="One camera with this many bands; by default each scene has its own.")
    ] = None,
    size: Annotated[int, Option(help="Pixels a side.")] = 256,
    view: Annotated[
        str | None, Option(help="ground, portrait, campus, drone, aerial, bench, tray, close, flat or hidden.")
    ] = None,
    empty: Annotated[bool, Option("--empty", help="Make scenes with no object.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a labelled data set of simulated scenes."""
    with progress_bars() as progress:
        dmssn.simulate(
            output,
            count,
            seed=seed,
            bands=bands,
            size=size,
            view=view,
            empty=empty,
            overwrite=overwrite,
            progress=progress,
        )
    say(f"Scenes: {count}, in {output}")


def encode(
    cube: CubePath,
    output: CubeOutput,
    channels: Annotated[int | None, Option(help="Channels of the code; by default 8.")] = None,
    codec: Annotated[Path | None, Option(help="Use the codec of an earlier encoded cube, without fitting.")] = None,
    fit_on: Annotated[list[Path] | None, Option(help="Also fit to these cubes or folders; may be repeated.")] = None,
    seed: Seed = 0,
    json: Json = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Reduce a cube's bands with an autoencoder fitted to it."""
    with progress_bars() as progress:
        result = dmssn.encode(
            cube,
            output,
            channels=channels,
            codec=codec,
            fit_on=fit_on or (),
            seed=seed,
            overwrite=overwrite,
            progress=progress,
            **reading,
        )
    ratio = result.mse / result.pca_mse if result.pca_mse else 1.0
    if json:
        say_json({"channels": result.cube.shape[2], "mse": result.mse, "pca_mse": result.pca_mse, "ratio": ratio})
    else:
        say(f"Held-out mean squared error: {result.mse:.4g}; PCA: {result.pca_mse:.4g}; ratio {ratio:.3f}.")
        say(f"Wrote {output}. Keep {result.codec} beside it, to decode.")


def decode(
    file: Annotated[Path, Argument(metavar="FILE", help="What encode wrote.")],
    output: CubeOutput,
    overwrite: Overwrite = False,
) -> None:
    """Restore an encoded cube's bands, units and wavelengths."""
    dmssn.decode(file, output, overwrite=overwrite)
    say(f"Wrote {output}")


def export(
    model: Annotated[str, Argument(metavar="MODEL", help="universal, or a model file.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.onnx", help="The file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a model's network as ONNX."""
    say(f"Wrote {dmssn.export(model, output, overwrite=overwrite)}")
