"""`teach`: from a few clicks to a model for every later scan of that camera."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Unpack

from dmssn.cube import Cube
from dmssn.errors import InputError, require, require_output
from dmssn.inference.scene import Source
from dmssn.io.clicks import read_clicks
from dmssn.io.cubes import CubeLike, ReadOptions, read, takes_reading
from dmssn.models.loading import ModelLike, load_model, shared_model
from dmssn.models.network import NetworkModel
from dmssn.models.taught import Looked, TaughtModel, require_replaceable
from dmssn.progress import Progress, counter
from dmssn.teaching.lesson import BACKGROUND, Click

PathLike = str | os.PathLike[str]
KEPT_PIXELS = 20_000_000  # scenes stay in memory for the second pass up to this many; the others are looked at again
LONGEST_LABEL = 100


def teachable(model: ModelLike, device: str) -> TaughtModel:
    """A model that takes clicks, with any that it has had."""
    loaded = shared_model(model, device)
    if isinstance(loaded, NetworkModel):
        return TaughtModel(loaded)
    if not isinstance(loaded, TaughtModel):
        raise InputError(f"{loaded.name} is not a network, so it cannot be taught. Use universal or a model file.")
    return TaughtModel(loaded.base, loaded.lesson)


def spelt(label: object, known: Iterable[str]) -> str:
    """A label as it was first written: case, spaces and a last full stop do not make another."""

    def key(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")

    text = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", label).split()) if isinstance(label, str) else ""
    require(text, f"{label!r} is not a label. Give {BACKGROUND}, or a name.")
    require(len(text) <= LONGEST_LABEL, f"The label {text[:30]}... is over {LONGEST_LABEL} characters. Shorten it.")
    return next((name for name in (BACKGROUND, *known) if key(name) == key(text)), text)


def _checked(cube: Cube, given: Iterable[Sequence[object]], labels: list[str]) -> list[Click]:
    """One click for each pixel. New names join `labels`."""
    clicks: dict[tuple[int, int], Click] = {}
    for item in given:
        try:
            row, col, label = item
        except TypeError, ValueError:
            row = col = label = None
        require(
            all(isinstance(x, Real) and abs(float(x)) < 1e12 for x in (row, col)),
            f"{item!r} is not a click on {cube.name}. Give (row, col, label).",
        )
        click = Click(round(row), round(col), spelt(label, labels))  # type: ignore[call-overload]
        other = clicks.setdefault((click.row, click.col), click)
        require(
            other == click,
            f"Row {click.row}, column {click.col} of {cube.name} is labelled both {other.label} and {click.label}. "
            "Keep one of them.",
        )
        labels += [click.label] * (click.label not in labels)
    return list(clicks.values())


def _require_nothing_lost(path: Path, model: TaughtModel) -> None:
    earlier = load_model(path) if path.exists() else model
    assert isinstance(earlier, TaughtModel)
    lost = len(set(earlier.clicks) - set(model.clicks))
    require(not lost, f"{path} holds {lost} other clicks. Go on from it with --from, or add --overwrite.")


@takes_reading
def teach(
    clicks: PathLike | Sequence[tuple[CubeLike, Sequence[tuple[int, int, str]]]],
    output: PathLike | None = None,
    *,
    from_: ModelLike = "universal",
    overwrite: bool = False,
    device: str = "auto",
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> TaughtModel:
    """Teach a model what is meant. A click says "this object, and things like it".

    Args:
        clicks: (cube, [(row, col, label), ...]) for each cube, or a CSV file with the columns cube, row, col and
            label. Rows and columns count from 0. A label is `background`, or any name.
        output: A file to save the model in.
        from_: The model to build on, `universal` by default. A taught one keeps its clicks.
        overwrite: Replace a taught model at `output` even if it has clicks that this one lacks.
        device: `auto`, `cpu`, `cuda` or `mps`.
        progress: Called as cubes are finished.
        reading: Options of `read`, for every cube.

    Example:
        >>> model = dmssn.teach([("tray.hdr", [(120, 88, "wheat"), (10, 40, "background")])])
        >>> model.predict("next_tray.hdr").objects[0].label
        'wheat'
    """
    require_output(output, overwrite=overwrite)
    if output is not None:
        require_replaceable(Path(output))
    pairs = read_clicks(Path(clicks)).items() if isinstance(clicks, str | os.PathLike) else list(clicks)
    require(
        all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs),
        "Give the clicks as [(cube, [(row, col, label), ...]), ...].",
    )
    model = teachable(from_, device)
    labels, cubes = list(model.labels), [(read(cube, **reading), marks) for cube, marks in pairs]
    scenes = [(cube, checked) for cube, marks in cubes if (checked := _checked(cube, marks, labels))]
    require(scenes, "There are no clicks. Give at least one.")
    advance, kept, pixels = counter(progress, "Teaching", len(scenes)), dict[Cube, Looked](), 0
    for cube, marks in scenes:
        looked = model.look(Source.of(cube))
        for click in marks:
            model = model.clicked(looked, *click)
        pixels += looked.seen.source.valid.size
        if pixels <= KEPT_PIXELS:
            kept[cube] = looked
        advance()
    for cube, _ in scenes:
        model = model.reviewed(kept.get(cube) or model.look(Source.of(cube)))
    if output is not None:
        if not overwrite:
            _require_nothing_lost(Path(output), model)
        model.save(output)
    return model
