"""detect and classify."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dmssn
from dmssn.cli.options import Device, Format, Json, OutputFolder, Overwrite, Seed
from dmssn.cli.terminal import progress_bars, say, say_json, say_scores


def detect(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A cube; or cubes and folders, for one ranked list.")
    ],
    output: OutputFolder,
    target: Annotated[Path | None, Option(help="A spectrum file, or a mask of pixels that show the material.")] = None,
    target_pixel: Annotated[
        list[str] | None, Option(metavar="ROW,COL", help="A pixel that shows the material, from 0; may be repeated.")
    ] = None,
    target_name: Annotated[str | None, Option(help="Which spectrum of a file that holds several.")] = None,
    method: Annotated[
        str, Option(help="local-mf, sam, cem, ridge-cem, hcem, ecem, mf, ace, dmssn, dmssn-p or dmssn-s.")
    ] = "local-mf",
    truth: Annotated[Path | None, Option(help="A mask to score the result against.")] = None,
    top: Annotated[int, Option(min=1, help="How many detections to list.")] = 50,
    trust_units: Annotated[bool, Option("--trust-units", help="The target is the same quantity as the cube.")] = False,
    format: Format = None,
    seed: Seed = 0,
    json: Json = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> int:
    """Find a known material."""
    with progress_bars() as progress:
        result = dmssn.detect(
            inputs,
            target,
            output,
            target_pixel=target_pixel,
            target_name=target_name,
            method=method,
            truth=truth,
            top=top,
            trust_units=trust_units,
            format=format,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
            **reading,
        )
    metrics, failed = getattr(result, "metrics", {}), getattr(result, "failed", {})
    if json:
        say_json({**metrics, "detections": result.detections})
        return 2 if failed else 0
    if metrics:
        say_scores({method: metrics})
    for hit in result.detections[:5]:
        scene = f"{hit['scene']}, " if "scene" in hit else ""
        say(f"{hit['rank']}. {scene}row {hit['row']}, column {hit['col']}: {hit['score']:.4g}")
    say(f"Open {output / 'report.html'}")
    return 2 if failed else 0


def classify(
    cube: Annotated[Path, Argument(metavar="CUBE", help="A cube, or a folder of tiles.")],
    output: OutputFolder,
    labels: Annotated[
        Path | None, Argument(metavar="[LABELS]", help="Class ids, 0 where unknown; for tiles, a folder of them.")
    ] = None,
    test_labels: Annotated[Path | None, Option(help="Labels to score on, in place of a split.")] = None,
    model: Annotated[
        str, Option("--model", "--method", help="ensemble, svm, pyresnet, pyresnet-msst, or a saved classifier.")
    ] = "ensemble",
    split: Annotated[str, Option(help="blocks (spatial, with a buffer), random (as in papers) or none.")] = "blocks",
    train_fraction: Annotated[float, Option(help="The share of each class that a random split trains on.")] = 0.15,
    epochs: Annotated[int | None, Option(min=1, help="For the two networks.")] = None,
    format: Format = None,
    seed: Seed = 0,
    device: Device = "auto",
    json: Json = False,
    overwrite: Overwrite = False,
    **reading: Any,
) -> None:
    """Map land cover from a few labelled pixels."""
    with progress_bars() as progress:
        result = dmssn.classify(
            cube,
            labels,
            output,
            test_labels=test_labels,
            model=model,
            split=split,
            train_fraction=train_fraction,
            epochs=epochs,
            format=format,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
            **reading,
        )
    if json:
        say_json({"protocol": result.protocol, **result.metrics})
        return
    if result.metrics:
        say_scores({Path(model).name: {key: result.metrics[key] for key in ("oa", "aa", "kappa")}})
    say(f"{result.protocol} Open {output / 'report.html'}")
