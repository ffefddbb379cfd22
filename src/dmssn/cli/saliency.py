"""demo, info, predict, view, measure and evaluate."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dmssn
from dmssn.cli.options import Device, Erode, Format, Json, OutputFolder, Overwrite, PixelSize, Resume
from dmssn.cli.terminal import progress_bars, say, say_json, say_scores
from dmssn.progress import log


def demo(output: OutputFolder = Path("demo")) -> None:
    """Find an object that cannot be seen in colour."""
    scores = dmssn.demo(output)
    say_scores({title: {key: row[key] for key in ("mae", "f1", "auc", "ap")} for title, row in scores.items()})
    say(f"Look at {output / 'demo.png'}")


def _described(name: str, value: Any) -> str:
    if name == "wavelengths":
        return f"{value[0]:g} to {value[-1]:g} nm" if value else "unknown"
    if name == "shape":
        return "{} rows x {} columns x {} bands".format(*value)
    if name == "crs":
        return value.split('"')[1] if '"' in value else value
    if isinstance(value, dict):
        return ", ".join(f"{key}: {count}" for key, count in list(value.items())[:6]) + ", ..." * (len(value) > 6)
    return ", ".join(map(str, value)) if isinstance(value, list) else "yes" if value is True else str(value)


def _say_folder(facts: dict[str, Any]) -> None:
    if "found" in facts:
        say(f"{'scenes':14}{len(facts['found'])}")
    for name, scene in facts.get("found", {}).items():
        shown = [key for key in ("product", "shape", "wavelengths", "units", "calibration", "crs") if scene.get(key)]
        say(f"  {name}: " + "; ".join(_described(key, scene[key]) for key in shown))
    reasons: dict[str, list[str]] = {}
    for path, reason in facts.get("passed_over", {}).items():
        reasons.setdefault(reason, []).append(Path(path).name)
    for reason, names in reasons.items():
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        say(f"{'passed over':14}{', '.join(names[:5])}{more} ({reason})")


def info(
    source: Annotated[Path, Argument(metavar="CUBE", help="A cube, a folder of scenes, or a data set's folder.")],
    json: Json = False,
    rgb: Annotated[Path | None, Option(help="Save the cube's colour rendering to this PNG file.")] = None,
    figure: Annotated[
        Path | None, Option(help="Save a data set's object sizes and centroids to this PNG file.")
    ] = None,
    overwrite: Overwrite = False,
    **reading: Any,
) -> int:
    """Describe a cube, list a folder's scenes, or check a data set."""
    facts = dmssn.info(source, rgb=rgb, figure=figure, overwrite=overwrite, **reading)
    if json:
        say_json(facts)
    else:
        for name, value in facts.items():
            absent = value is None or value is False or value == []
            if name == "wavelengths" or not (
                absent or name in ("rows", "cols", "bands", "problems", "found", "passed_over")
            ):
                say(f"{name.replace('_', ' '):13} {_described(name, value)}")
        _say_folder(facts)
    for problem in facts.get("problems", ()):
        log.error("%s", problem)
    return 2 if facts.get("problems") else 0


def predict(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Cubes, and folders to search for them.")],
    output: OutputFolder,
    model: Annotated[
        str,
        Option(help="universal, universal-large, a model file, or itti, sed, sad, gs, sed-gs, sed-sad, sudf or rx."),
    ] = "universal",
    threshold: Annotated[float, Option(help="The saliency from which a pixel is in the mask.")] = 0.5,
    format: Format = None,
    min_area: Annotated[int, Option(help="Drop objects of fewer pixels.")] = 1,
    max_area: Annotated[int | None, Option(help="Drop objects of more pixels.")] = None,
    top: Annotated[int | None, Option(help="Keep only this many objects of each scene, the best.")] = None,
    split_touching: Annotated[bool, Option("--split-touching", help="Also cut objects at every neck.")] = False,
    erode: Erode = 0,
    pixel_size: PixelSize = None,
    tile: Annotated[int | None, Option(help="For a model with one look: tiles of this side; 0 for none.")] = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
    device: Device = "auto",
    **reading: Any,
) -> int:
    """Find the objects in cubes, and write maps, tables and a report."""
    with progress_bars() as progress:
        batch = dmssn.predict(
            inputs,
            output,
            model=model,
            threshold=threshold,
            format=format,
            min_area=min_area,
            max_area=max_area,
            top=top,
            erode=erode,
            pixel_size=pixel_size,
            tile=tile,
            split_touching=split_touching,
            overwrite=overwrite,
            resume=resume,
            device=device,
            progress=progress,
            **reading,
        )
    return _say_batch(batch)


def view(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Cubes, and folders to search for them.")],
    output: OutputFolder,
    model: Annotated[str, Option(help="universal, universal-large, or a model file.")] = "universal",
    port: Annotated[int, Option(min=0, max=65535, help="By default, any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    threshold: Annotated[float, Option(help="The saliency from which a pixel is in the mask.")] = 0.5,
    min_area: Annotated[int, Option(help="Drop objects of fewer pixels.")] = 1,
    pixel_size: PixelSize = None,
    device: Device = "auto",
    **reading: Any,
) -> None:
    """See every object in a browser, and correct it with a click."""
    dmssn.view(
        inputs,
        output,
        model=model,
        port=port,
        browser=not no_browser,
        threshold=threshold,
        min_area=min_area,
        pixel_size=pixel_size,
        device=device,
        **reading,
    )


def measure(
    cubes: Annotated[Path, Argument(metavar="CUBES", help="A cube, or a folder of them.")],
    masks: Annotated[
        Path, Argument(metavar="MASKS", help="Its mask or object ids, or a folder of them, paired by stem.")
    ],
    output: OutputFolder,
    erode: Erode = 0,
    pixel_size: PixelSize = None,
    format: Format = None,
    overwrite: Overwrite = False,
    resume: Resume = False,
    **reading: Any,
) -> int:
    """Measure the objects of your own masks, and write the same tables and report."""
    reading |= {"erode": erode, "pixel_size": pixel_size}
    with progress_bars() as progress:
        batch = dmssn.measure(
            cubes, masks, output, format=format, overwrite=overwrite, resume=resume, progress=progress, **reading
        )
    return _say_batch(batch)


def _say_batch(batch: Any) -> int:
    if batch.objects or batch.skipped:
        others = "".join(
            f", {len(names)} {word}" for word, names in (("skipped", batch.skipped), ("failed", batch.failed)) if names
        )
        say(f"Scenes: {len(batch.objects)} done{others}. Objects: {batch.total}.")
        say(f"Open {batch.folder / 'report.html'}")
    return 2 if batch.failed else 0


def evaluate(
    predictions: Annotated[list[Path], Argument(metavar="PREDICTIONS...", help="One or more folders of maps.")],
    masks: Annotated[Path, Argument(metavar="MASKS", help="The folder of true masks.")],
    json: Json = False,
    protocol: Annotated[str, Option(help="standard, or paper for the figures of the authors' scripts.")] = "standard",
    split: Annotated[str | None, Option(help="Score only test scenes: dmssn, smn, or a file that lists them.")] = None,
    csv: Annotated[Path | None, Option(help="Save each image's scores to this file.")] = None,
    plot: Annotated[Path | None, Option(help="Save precision-recall and ROC curves to this PNG file.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score saliency maps against masks."""
    from dmssn.tasks.evaluate import NOTES

    with progress_bars() as progress:
        results = dmssn.evaluate(
            predictions,
            masks,
            protocol=protocol,
            split=split,
            csv=csv,
            plot=plot,
            overwrite=overwrite,
            progress=progress,
        )
    if json:
        say_json(results[0].summary() if len(results) == 1 else {x.name: x.summary() for x in results})
    else:
        say_scores({x.name: x.scores for x in results})
        say("Images scored: " + ", ".join(str(len(x.images)) for x in results))
    if protocol == "paper":
        log.info(
            "As in the authors' scripts, paper_pre is recall, paper_rec is precision, and paper_auc is no ROC area."
        )
    for result in results:
        for note, names in result.notes.items():
            if names:
                log.warning(
                    "%s: %d %s (%s%s).",
                    result.name,
                    len(names),
                    NOTES[note],
                    ", ".join(names[:3]),
                    "..." * (len(names) > 3),
                )
