"""What each step around the bundled network adds, by leaving it out.

python benchmarks/steps.py [--model FILE] [--scenes 150]

Scores are on simulated scenes of the usual mix that training never saw, and on two real sets.
"""

import argparse
from functools import partial
from unittest.mock import patch

import numpy as np
from common import DATA, labelled, print_table
from saliency import score, short, with_model

import dmssn
from dmssn.inference import levels, look, parting, pipeline
from dmssn.models import base
from dmssn.simulator import simulate_scene

AT_WHOLE_LEVEL = look.CloseLooks.at_whole_level  # every level of these scenes is whole


def only_the_first_level(looks: look.CloseLooks, factor: int, coarser: object) -> object:
    return AT_WHOLE_LEVEL(looks, factor, None) if coarser is None else coarser


WITHOUT = {
    "nothing": patch.dict({}),
    "the close look": patch.object(look.CloseLook, "forward", lambda _, planes, coarser, *rest: coarser),
    "every level but the first": patch.object(look.CloseLooks, "at_whole_level", only_the_first_level),
    "three of the overview's four views": patch.object(pipeline, "at_whole", partial(look.at_whole, views=1)),
    "the repair of lines and glints": patch.multiple(levels, repair_lines=id, find_glints=lambda *_: []),
    "dropping specks": patch.object(base, "without_specks", lambda mask, *_: mask),
    "parting at seams": patch.object(base, "separate", lambda mask, _, whole=base.separate: whole(mask, None)),
    "closing seams at necks": patch.object(parting, "NECK", 0.0),
    "joining crumbs": patch.object(parting, "CRUMB", 0.0),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="universal")
    parser.add_argument("--scenes", type=int, default=150)
    options = parser.parse_args()
    find = with_model(dmssn.load_model(options.model))
    simulated = [simulate_scene(77, index, most_bands=32) for index in range(options.scenes)]
    frames, bottles = (labelled(DATA / "saliency" / kind) for kind in ("frames", "bottles"))

    def row(step: str) -> list[str]:
        with WITHOUT[step]:
            each = [score(find, [(scene.cube, scene.ids)]) for scene in simulated if scene.mask.any()]
            own = [np.mean([scores[key] for scores in each]) for key in ("f1", "object_f1")]
            real, containers = score(find, frames), score(find, bottles)
        return [step, *map(short, (*own, real["f1"], containers["f1"], containers["object_f1"]))]

    header = ["without", "simulated: F1", "object F1", "frames: F1", "bottles: F1", "object F1"]
    print_table(header, map(row, WITHOUT))
