"""Plain `torch.nn.Module`s and losses: no files, no printing."""

from dmssn.nn.autoencoders import Student, Teacher
from dmssn.nn.blocks import BLOCKS, MSSAttention, MSSBlock
from dmssn.nn.closer import CloseLook
from dmssn.nn.losses import distillation_loss, saliency_loss, seam_loss, spectral_angle, spectral_loss
from dmssn.nn.msst import FPN, MSST
from dmssn.nn.network import DMSSN, Architecture
from dmssn.nn.reducer import BandReducer
from dmssn.nn.remote_sensing import PyResNet, Unmixer

__all__ = [
    "BLOCKS",
    "DMSSN",
    "FPN",
    "MSST",
    "Architecture",
    "BandReducer",
    "CloseLook",
    "MSSAttention",
    "MSSBlock",
    "PyResNet",
    "Student",
    "Teacher",
    "Unmixer",
    "distillation_loss",
    "saliency_loss",
    "seam_loss",
    "spectral_angle",
    "spectral_loss",
]
