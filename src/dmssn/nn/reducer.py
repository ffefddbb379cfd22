"""An autoencoder for band reduction that starts as PCA, and so can only improve on it."""

import torch
from torch import Tensor, nn


def _correction(inputs: int, outputs: int, hidden: int) -> nn.Sequential:
    last = nn.Linear(hidden, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, hidden), nn.GELU(), last)


class BandReducer(nn.Module):
    """PCA plus a learned correction on each side, within the leading principal components.

    Unlike `Student` it has no norm layer and a linear bottleneck, so a code means the same in every image.

    Buffers: `mean` (bands,), `axes` (bands, components) and each component's standard deviation `spread`.
    """

    mean: Tensor
    axes: Tensor
    spread: Tensor

    def __init__(self, bands: int, channels: int, components: int, hidden: int = 128) -> None:
        super().__init__()
        self.channels = channels
        self.register_buffer("mean", torch.zeros(bands))
        self.register_buffer("axes", torch.eye(bands, components))
        self.register_buffer("spread", torch.ones(components))
        self.encoder, self.decoder = (
            _correction(components, channels, hidden),
            _correction(channels, components, hidden),
        )

    def _scales(self) -> Tensor:
        # What PCA drops sets the scale of the corrections; weaker components are not blown up to it.
        return self.spread.maximum(self.spread[min(self.channels, len(self.spread) - 1)])

    def project(self, spectra: Tensor) -> Tensor:
        """(..., bands) to principal components, in the spectra's units."""
        return (spectra - self.mean) @ self.axes

    def compress(self, components: Tensor) -> Tensor:
        """Principal components to the code, whose channels have about unit variance."""
        scaled = components / self._scales()
        return scaled[..., : self.channels] + self.encoder(scaled)

    def expand(self, code: Tensor) -> Tensor:
        """The code to principal components."""
        scales = self._scales()
        linear = nn.functional.pad(code, (0, len(scales) - self.channels)) * scales
        return linear + self.decoder(code) * (scales * scales[-1]).sqrt()

    def encode(self, spectra: Tensor) -> Tensor:
        """(..., bands) to (..., channels)."""
        return self.compress(self.project(spectra))

    def decode(self, code: Tensor) -> Tensor:
        """(..., channels) to (..., bands)."""
        return self.expand(code) @ self.axes.T + self.mean

    def forward(self, spectra: Tensor) -> Tensor:
        """Encode and decode."""
        return self.decode(self.encode(spectra))
