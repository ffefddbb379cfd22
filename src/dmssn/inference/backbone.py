"""Getting the visual backbone of `universal-large`: from the hub on first use, or from a folder that the user names."""

import hashlib
import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import torch
from safetensors.torch import load_file

from dmssn.errors import InputError, reachable, reading, require
from dmssn.nn.dinov2 import Dinov2
from dmssn.progress import log

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FOLDER_VARIABLE = "DMSSN_BACKBONE"
_BY_HAND = f"put {FILE} of huggingface.co/{REPOSITORY} in a folder, and name that in {FOLDER_VARIABLE}"
_LOADING = threading.Lock()


def _from_hub() -> Path:
    require(
        find_spec("huggingface_hub"),
        f'universal-large needs the extra large: pip install "dmssn[large]". Or {_BY_HAND}.',
    )
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # Without a network this fails at once, where the download would try again for half a minute.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE), token=False)
        log.info("Downloading %s (88 MB). This happens once.", REPOSITORY)
        return Path(hf_hub_download(REPOSITORY, FILE, token=False))
    except Exception as error:
        raise InputError(
            f"{REPOSITORY}, which universal-large needs, could not be downloaded ({type(error).__name__}). Connect to "
            f"the internet, or {_BY_HAND}."
        ) from error


@cache
def _loaded(folder: str | None, device: torch.device) -> Dinov2:
    path = Path(folder, FILE) if folder else _from_hub()
    require(reachable(path).is_file(), f"{path} does not exist. Unset {FOLDER_VARIABLE}, or {_BY_HAND}.")
    with reading(path, "a backbone"), path.open("rb") as file:
        require(
            hashlib.file_digest(file, "sha256").hexdigest() == SHA256,
            f"{path.resolve()} is not the {REPOSITORY} that universal-large was trained with. Delete it, and "
            "download it again.",
        )
        return Dinov2(load_file(path), device)


def backbone(device: torch.device) -> Dinov2:
    """It is read once a process."""
    with _LOADING:
        return _loaded(os.environ.get(FOLDER_VARIABLE), device)
