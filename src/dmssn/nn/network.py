"""The whole network: spectral encoder, MSST, pyramid and head."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from dmssn.nn.autoencoders import Projection, Student
from dmssn.nn.blocks import convolution
from dmssn.nn.closer import CloseLook
from dmssn.nn.msst import FPN, MSST, upsample
from dmssn.nn.sight import Sight


@dataclass(frozen=True)
class Architecture:
    """Everything that fixes a `DMSSN`'s layers. The defaults are the paper's.

    Attributes:
        bands: The encoder's input.
        hidden: The student's middle layer.
        code: The encoder's output.
        encoder: The student, or one of Table VI's alternatives.
        cues: Channels of scene-relative cues, at twice the encoder's resolution; 0 for none.
        detail: Carry the cues to the output at full resolution.
        closer: The width of the close look, which redraws the map at finer scales and parts objects; 0 for none.
        sight: The width of the part that weighs the overview against a visual backbone; 0 for none.
        pyramid: The FPN's width.
        levels: The stages that the FPN fuses, from 0; by default all.
        smooth: See `FPN`. The fields from `widths` to `dropout` are `MSST`'s arguments.
    """

    bands: int = 200
    hidden: int = 64
    code: int = 32
    encoder: Literal["autoencoder", "convolution", "pca"] = "autoencoder"
    cues: int = 0
    detail: bool = False
    pyramid: int = 48
    levels: tuple[int, ...] | None = None
    smooth: bool = False
    widths: tuple[int, ...] = (32, 64, 96, 128)
    depths: tuple[int, ...] = (2, 2, 2, 2)
    heads: tuple[int, ...] = (1, 2, 4, 8)
    strides: tuple[int, ...] = (4, 2, 2, 2)
    key_strides: tuple[int, ...] = (8, 4, 2, 1)
    mlp_ratios: tuple[int, ...] = (8, 8, 4, 4)
    block: str = "mss"
    dropout: float = 0
    closer: int = 0
    sight: int = 0


class DetailPath(nn.Module):
    """Brings the pyramid's features back to full resolution, beside the cues' own."""

    def __init__(self, coarse: int, half: int, full: int) -> None:
        super().__init__()
        self.to_half, self.at_half = nn.Conv2d(coarse, half, 1), convolution(half, half)
        self.to_full, self.at_full = nn.Conv2d(half, full, 1), convolution(full, full)

    def forward(self, coarse: Tensor, half: Tensor, full: Tensor) -> Tensor:
        """Features at the size and width of `full`."""
        half = self.at_half(half + upsample(self.to_half(coarse), half))
        return self.at_full(full + upsample(self.to_full(half), full))


class DMSSN(nn.Module):
    """The Distilled Mixed Spectral-Spatial Network, for images of any size.

    The buffers `band_mean` and `band_scale` standardize the input; training sets them from the data.
    """

    band_mean: Tensor
    band_scale: Tensor

    def __init__(self, architecture: Architecture = Architecture()) -> None:
        super().__init__()
        self.architecture = a = architecture
        self.register_buffer("band_mean", torch.zeros(a.bands))
        self.register_buffer("band_scale", torch.ones(a.bands))
        self.encoder = Student(a.bands, a.hidden, a.code) if a.encoder == "autoencoder" else Projection(a.bands, a.code)
        self.encoder.requires_grad_(a.encoder != "pca")
        full, half = 16, 32
        if a.cues:
            self.cue_stem = convolution(a.cues, full)
            self.cue_down = convolution(full, half, stride=2)
            self.mix = convolution(half + a.code, half)
        stages = max(a.levels) + 1 if a.levels else len(a.widths)
        self.backbone = MSST(
            half if a.cues else a.code,
            a.widths[:stages],
            a.depths,
            a.heads,
            a.strides,
            a.key_strides,
            a.mlp_ratios,
            a.block,
            a.dropout,
        )
        self.pyramid = FPN(a.widths, a.pyramid, a.levels, a.smooth)
        self.detail = DetailPath(a.pyramid, half, full) if a.cues and a.detail else None
        last, kernel = (full, 1) if self.detail else (a.pyramid, 3)
        self.head = nn.Conv2d(last, 1, kernel, padding=kernel // 2)
        self.closer = CloseLook(a.closer) if a.closer else None
        if a.closer:
            self.seam_head = nn.Conv2d(last, 1, kernel, padding=kernel // 2)
            # No seams, until training shows some.
            self.seam_head.load_state_dict({"weight": 0 * self.seam_head.weight, "bias": torch.tensor([-4.0])})
        self.sight = Sight(a.sight) if a.sight else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def standardize(self, spectra: Tensor) -> Tensor:
        """Spectra (..., bands) as the autoencoders see them."""
        return (spectra - self.band_mean) / self.band_scale

    def encode(self, spectra: Tensor, labels: Tensor | None = None, valid: Tensor | None = None) -> Tensor:
        """The code image (batch, code, rows, cols), zero where there is no data; arguments as in `forward`."""
        if labels is None:
            batch, _, rows, cols = spectra.shape
            counts = None if valid is None else valid.flatten(1)
            code = self.encoder.encode(self.standardize(spectra.permute(0, 2, 3, 1).flatten(1, 2)), counts)
            code = code if counts is None else code * counts[..., None]
        else:
            (batch, rows, cols), slots = labels.shape, spectra.shape[1] + 1
            # Slot 0 of each image stands for no data.
            index = (labels + 1 + slots * torch.arange(batch, device=labels.device)[:, None, None]).flatten()
            counts = spectra.new_zeros(batch * slots).scatter_add(0, index, spectra.new_ones(index.shape))
            table = self.encoder.encode(self.standardize(spectra), counts.view(batch, slots)[:, 1:])
            code = pad(table, (0, 0, 1, 0)).flatten(0, 1).index_select(0, index)
        return code.reshape(batch, rows, cols, self.architecture.code).permute(0, 3, 1, 2)

    def embed(
        self, spectra: Tensor, labels: Tensor | None = None, valid: Tensor | None = None, cues: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The backbone's input, and the features at the output's size; arguments as in `forward`."""
        code = self.encode(spectra, labels, valid)
        if not self.architecture.cues:
            return code, code
        assert cues is not None, "this architecture needs cues"
        full = self.cue_stem(cues.contiguous(memory_format=torch.channels_last))
        half = self.cue_down(full)
        return self.mix(torch.cat([half, code.to(half.dtype)], 1)), full

    def forward(
        self, spectra: Tensor, labels: Tensor | None = None, valid: Tensor | None = None, cues: Tensor | None = None
    ) -> Tensor:
        """Saliency logits (batch, 1, rows, cols), at the size of the cues if there are any.

        Args:
            spectra: An image (batch, bands, rows, cols) or, with `labels`, a table (batch, materials, bands).
            labels: Each pixel's row of the table, -1 for no data: (batch, rows, cols).
            valid: For an image, the pixels with data: (batch, rows, cols).
            cues: (batch, cues, 2 * rows, 2 * cols), if the architecture has them.
        """
        return self.maps(spectra, labels, valid, cues)[:, :1]

    def maps(
        self, spectra: Tensor, labels: Tensor | None = None, valid: Tensor | None = None, cues: Tensor | None = None
    ) -> Tensor:
        """As `forward`; with a close look, a second channel has the logits of the seams where objects meet."""
        x, like = self.embed(spectra, labels, valid, cues)
        fused = self.pyramid(self.backbone(x))
        if self.detail:
            fused = self.detail(fused, x, like)
        logits = torch.cat([self.head(fused), self.seam_head(fused)], 1) if self.closer else self.head(fused)
        return logits.float().contiguous() if self.detail else upsample(logits.float(), like)
