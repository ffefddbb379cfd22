"""Train each config of a folder on one data set, and print a row of test scores for each.

python benchmarks/ablate.py configs/table6 DATA -o runs [--test FOLDER...] [--config FILE] [--split dmssn]

Scores are on the data set's own test scenes, or else on its validation scenes, and on each --test folder.
Finished runs are not repeated, and rows with the same settings share a run.
"""

import argparse
import hashlib
import json
from pathlib import Path

from common import mean_scores, print_table

import dmssn
from dmssn.training.recipe import merged, read_config


def row(path: Path, options: argparse.Namespace) -> list[object]:
    settings = merged(read_config(options.config) if options.config else {}, read_config(path))
    name = hashlib.sha256(json.dumps([settings, options.data, options.split], sort_keys=True).encode()).hexdigest()[:10]
    run = dmssn.train(
        options.data, options.output / name, config=settings, from_="scratch", split=options.split, resume=True,
        cache=options.output / "cache",
    )  # fmt: skip
    own, model = run.scores.get("test") or run.scores["validation"], dmssn.load_model(run.model)
    others = [mean_scores(model, folder, ["ap"])[0] for folder in options.test]
    return [path.read_text().splitlines()[0].lstrip("# "), *(own[key] for key in options.scores), *others]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("data")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--test", type=Path, nargs="*", default=[])
    parser.add_argument("--config", type=Path, help="settings under every row's own")
    parser.add_argument("--split")
    parser.add_argument("--scores", nargs="*", default=["mae", "f1", "auc", "cc", "nss", "ap"])
    options = parser.parse_args()
    header = ["", *(key.upper() for key in options.scores), *(f"AP, {folder.name}" for folder in options.test)]
    print_table(header, (row(path, options) for path in sorted(options.table.glob("*.toml"))))
