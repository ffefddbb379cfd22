"""The page and table that end a training run."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from dmssn.data.samples import Sample
from dmssn.io.atomic import write_json
from dmssn.io.tables import write_csv
from dmssn.metrics import saliency
from dmssn.models import Model, load_model
from dmssn.progress import Progress, counter
from dmssn.report.page import Section, write_page
from dmssn.report.pictures import side_by_side
from dmssn.report.plots import Plot, line_plots
from dmssn.training.run import Run

MOST_SCORED = 64
SCORES = ("mae", "precision", "recall", "f1", "auc", "ap", "cc", "nss")


def _score(model: Model, sample: Sample) -> dict[str, float]:
    cube, mask = sample.load()
    known = mask >= 0  # scribbles are scored where they were drawn
    scores = saliency(model.predict(cube).saliency[known][None], mask[known][None] > 0)
    return {name: scores[name] for name in SCORES}


def write_run_report(
    run: Run, samples: Mapping[str, Sample], test: Sequence[Sample], device: str, progress: Progress | None
) -> None:
    """Score the saved model as users will run it, fill `run.scores`, and write the page."""
    model, folder = load_model(run.model, device), run.model.parent
    part = "validation" if run.scenes["validation"] else "training"
    groups = {
        part: [samples[name] for name in run.scenes[part]][:MOST_SCORED],
        **({"test": list(test)} if test else {}),
    }
    advance, scored = counter(progress, "Scoring", sum(map(len, groups.values()))), {}
    for group, members in groups.items():
        for sample in members:
            scored[group, sample.name] = _score(model, sample)
            advance()
        columns = {key: [v for s in members if not math.isnan(v := scored[group, s.name][key])] for key in SCORES}
        run.scores[group] = {key: float(np.mean(values)) for key, values in columns.items() if values}

    def line(key: str) -> tuple[list[float], list[float]]:
        return [row["epoch"] for row in run.history], [row[key] for row in run.history]

    plots = [Plot("Training", "Epoch", "Loss", {"loss": line("loss")})]
    if part == "validation":
        plots.append(
            Plot("Validation, at working size", "Epoch", "Score", {"average precision": line("ap"), "F1": line("f1")})
        )
    table = [
        [group, len(groups[group]), *(scores.get(key, "") for key in SCORES)] for group, scores in run.scores.items()
    ]
    note = "" if part == "validation" else "There were too few scenes to hold any out, so the training scores flatter."
    sections = [
        Section("Scores", note, table=[["Scenes", "count", *SCORES], *table]),
        Section("Curves", picture=line_plots(plots)),
    ]
    ranked = sorted(
        (scores["ap"], name) for (group, name), scores in scored.items() if group == part and scores["ap"] >= 0
    )
    half = min(3, (len(ranked) + 1) // 2)
    for title, chosen in ("Best", ranked[::-1][:half]), ("Worst", ranked[: min(half, len(ranked) - half)]):
        for ap, name in chosen:
            cube, mask = samples[name].load()
            picture = side_by_side(model.predict(cube), mask > 0)
            sections.append(Section(f"{title}: {name}", f"Average precision {ap:.3f}", picture))
    write_csv(folder / "scores.csv", ["set", "scene", *SCORES], ([*key, *row.values()] for key, row in scored.items()))
    write_json(folder / "history.json", {"epochs": run.history, "scores": run.scores})
    write_page(folder / "report.html", f"Training run {folder.resolve().name}", sections)
