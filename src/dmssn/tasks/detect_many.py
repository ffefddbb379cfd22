"""`detect` on many scenes: one ranked list."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path

from dmssn.errors import InputError, require
from dmssn.io.maps import map_files
from dmssn.outputs.folder import Folder
from dmssn.outputs.records import SUMMARY, Record
from dmssn.outputs.remote_sensing import SEARCH_TABLES, score_path, write_scores, write_search
from dmssn.progress import Progress, counter, log
from dmssn.report.remote_sensing import CloseUps, close_ups
from dmssn.results import Detection, Search
from dmssn.spectral.pixels import Pixels


def search(
    scenes: Mapping[str, Path],
    detect_in: Callable[[Path], tuple[Detection, Pixels]],
    top: int,
    folder: Folder | None,
    record: Record,
    inputs: list[Path],
    format: str | None,
    overwrite: bool,
    progress: Progress | None,
) -> Search:
    """Keep the `top` detections of all scenes. One is in memory at a time, and a bad one does not stop the rest."""
    result, places, pictures = Search([], {}), {}, CloseUps()
    if folder:
        maps = [
            file
            for name in scenes
            for kind in ([format] if format else ["png", "tif"])
            for file in map_files(score_path(name, None, kind))
        ]
        folder.check(SUMMARY, [*SEARCH_TABLES, *(file.as_posix() for file in maps)], inputs)
        folder.require_free(overwrite)
    advance = counter(progress, "Detecting", len(scenes))
    with folder.staging() if folder else nullcontext(Path()) as stage:
        for name, path in scenes.items():
            try:
                found, pixels = detect_in(path)
            except InputError as error:
                result.failed[name] = str(error)
            else:
                hits = [{"rank": 0, "scene": name, **hit} for hit in found.detections]
                result.detections[:] = sorted(result.detections + hits, key=lambda hit: -hit["score"])[:top]
                if folder:
                    places[name] = pixels.cube.georeference
                    write_scores(stage / score_path(name, places[name], format), found.scores, places[name], (0, 1))
                    pictures |= close_ups(pixels, name, result.detections)
            advance()
        require(len(result.failed) < len(scenes), next(iter(result.failed.values()), ""))
        for rank, hit in enumerate(result.detections, 1):
            hit["rank"] = rank
        if folder:
            write_search(stage, result, places, pictures, record.model)
            folder.commit_run(record, stage, overwrite, inputs)
    for message in result.failed.values():
        log.error("%s", message)
    return result
