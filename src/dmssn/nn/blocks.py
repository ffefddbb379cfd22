"""The Mixed Spectral-Spatial block (equations 7-13), and the blocks that Table VIII compares it with."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)
    )


def _depthwise(width: int, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(width, width, 3, padding=1, groups=width, bias=bias)


def _attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Equation 11 on (batch, channels, rows, cols) maps."""
    q, k, v = (
        x.permute(0, 2, 3, 1).flatten(1, 2).unflatten(2, (heads, -1)).transpose(1, 2) for x in (query, key, value)
    )
    if q.is_cpu and q.dtype == torch.bfloat16:  # several times faster there than the fused kernel
        attended = (q @ (k.mT * k.shape[-1] ** -0.5)).softmax(-1) @ v
    else:
        attended = scaled_dot_product_attention(q.contiguous(), k.contiguous(), v.contiguous())
    batch, channels, rows, cols = query.shape
    return attended.transpose(1, 2).reshape(batch, rows, cols, channels).permute(0, 3, 1, 2)


class _Reduction(nn.Conv2d):
    """Equation 8, padding the map up to its stride so that any size works."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__(width, width, stride, stride)

    def forward(self, x: Tensor) -> Tensor:
        stride = self.stride[0]
        return super().forward(pad(x, (0, stride - 1, 0, stride - 1)) if stride > 1 else x)


class MSSAttention(nn.Module):
    """Attention with a spectral and a spatial group of heads (equations 7-12).

    Args:
        width: Channels in and out.
        heads: Heads in each group.
        key_stride: Keys and values come from a map this many times smaller.
        shared: Use the keys as values too (MSS* in Table VIII).
    """

    def __init__(self, width: int, heads: int = 1, key_stride: int = 1, shared: bool = False) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Conv2d(width, 2 * width, 1)
        self.reduce = _Reduction(width, key_stride)
        # A key's bias would shift all of a query's scores alike, and so do nothing.
        self.spectral_key = nn.Conv2d(width, width, 1, bias=False)
        self.spatial_key = _depthwise(width, bias=False)
        self.spectral_value = None if shared else nn.Conv2d(width, width, 1)
        self.spatial_value = None if shared else _depthwise(width)
        self.join = nn.Conv2d(2 * width, width, 1)

    def groups(self, x: Tensor) -> Tensor:
        """The spectral group's attended features, then the spatial group's: (batch, 2 * width, rows, cols)."""
        small = self.reduce(x)
        key = value = torch.cat([self.spectral_key(small), self.spatial_key(small)], 1)
        if self.spectral_value and self.spatial_value:
            value = torch.cat([self.spectral_value(small), self.spatial_value(small)], 1)
        return _attend(self.query(x), key, value, 2 * self.heads)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, width, rows, cols) to the same."""
        return self.join(self.groups(x))


class PlainAttention(nn.Module):
    """One group of heads with linear keys and values (ViT in Table VIII)."""

    def __init__(self, width: int, heads: int = 1, key_stride: int = 1) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Conv2d(width, width, 1)
        self.key_value = nn.Sequential(_Reduction(width, key_stride), nn.Conv2d(width, 2 * width, 1))
        self.join = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, width, rows, cols) to the same."""
        key, value = self.key_value(x).chunk(2, 1)
        return self.join(_attend(self.query(x), key, value, self.heads))


class MSSBlock(nn.Module):
    """Attention and a feed-forward network, each after a group norm and inside a residual (equation 13)."""

    def __init__(
        self,
        width: int,
        heads: int = 1,
        key_stride: int = 1,
        mlp_ratio: int = 4,
        dropout: float = 0,
        attention: Callable[[int, int, int], nn.Module] = MSSAttention,
    ) -> None:
        super().__init__()
        hidden = mlp_ratio * width
        self.norm = nn.GroupNorm(1, width)
        self.attention = attention(width, heads, key_stride)
        self.feed_forward = nn.Sequential(
            nn.GroupNorm(1, width),
            nn.Conv2d(width, hidden, 1),
            _depthwise(hidden),
            nn.GELU(),
            nn.Conv2d(hidden, width, 1),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, width, rows, cols) to the same."""
        x = x + self.dropout(self.attention(self.norm(x)))
        return x + self.dropout(self.feed_forward(x))


class CSPBlock(nn.Module):
    """A cross-stage partial convolution block (CSP in Table VIII); it has no use for attention's arguments."""

    def __init__(self, width: int, *_: float) -> None:
        super().__init__()
        half = width // 2
        self.split = convolution(width, 2 * half, 1)
        self.bottleneck = nn.Sequential(convolution(half, half, 1), convolution(half, half))
        self.join = convolution(2 * half, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, width, rows, cols) to the same."""
        deep, short = self.split(x).chunk(2, 1)
        return self.join(torch.cat([deep + self.bottleneck(deep), short], 1))


# Each takes width, heads, key stride, MLP ratio and dropout.
BLOCKS: dict[str, Callable[..., nn.Module]] = {
    "mss": MSSBlock,
    "mss-shared": partial(MSSBlock, attention=partial(MSSAttention, shared=True)),
    "vit": partial(MSSBlock, attention=PlainAttention),
    "csp": CSPBlock,
}
