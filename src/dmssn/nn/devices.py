"""Where and in which precision networks run."""

import os

import torch

from dmssn.errors import require, require_choice

DEVICES = ("auto", "cpu", "cuda", "mps")


def pick_device(name: str = "auto") -> torch.device:
    """The named device; `auto` prefers CUDA, then Apple's GPU."""
    kind = name.partition(":")[0]
    require_choice("device", kind, DEVICES)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if kind == "auto":
        return torch.device(next(kind for kind, found in present.items() if found))
    require(present[kind], f"This machine has no {kind} device that torch can use. Choose --device cpu.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def launch_rank() -> tuple[int, int]:
    """This process's rank and the number of processes, as torchrun, SLURM's srun or Lightning state them."""
    for rank, world in ("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"), ("LOCAL_RANK", "WORLD_SIZE"):
        if rank in os.environ and world in os.environ:
            return int(os.environ[rank]), int(os.environ[world])
    return 0, 1


def own_device(name: str) -> str:
    """Under a launcher, this process's GPU of the node's several."""
    local = os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID"))
    shared = local and name in ("auto", "cuda") and torch.cuda.is_available()
    return f"cuda:{int(local or 0) % torch.cuda.device_count()}" if shared else name
