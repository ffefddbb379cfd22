"""The forward pass of DINOv2 (Oquab et al., 2023) over its published tensors, frozen.

`transformers` has it too, and the tests compare the two. But importing that takes longer than a whole prediction.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import conv2d, gelu, interpolate, layer_norm, linear, scaled_dot_product_attention

from dmssn.nn.devices import has_bfloat16

PATCH, WIDTH, HEADS, LAYERS = 14, 384, 6, 12  # of `dinov2-small`
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of the pictures that it learned from


class Dinov2:
    """Its matrices are in bfloat16 where the device computes in that, unless it is to be `exact`."""

    def __init__(self, tensors: Mapping[str, Tensor], device: torch.device, exact: bool = False) -> None:
        self.device, self.dtype = device, torch.bfloat16 if has_bfloat16(device) and not exact else torch.float32
        in_products = ("attention", "mlp")
        self.tensors = {
            name: x.to(device, self.dtype if any(part in name for part in in_products) else torch.float32)
            for name, x in tensors.items()
        }

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def _normed(self, x: Tensor, name: str) -> Tensor:
        return layer_norm(x, (WIDTH,), *self._pair(name), eps=1e-6)

    def _tokens(self, picture: Tensor) -> Tensor:
        mean, deviation = (picture.new_tensor(x)[:, None, None] for x in (MEAN, DEVIATION))
        patches = conv2d((picture - mean) / deviation, *self._pair("embeddings.patch_embeddings.projection"), PATCH)
        places = self.tensors["embeddings.position_embeddings"][0]
        grid = places[1:].T.unflatten(1, (round((len(places) - 1) ** 0.5), -1))
        patches = patches + interpolate(grid[None], patches.shape[1:], mode="bicubic")[0]
        return torch.cat([self.tensors["embeddings.cls_token"][0] + places[:1], patches.flatten(1).T])

    @torch.no_grad()
    def __call__(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """For RGB (3, rows, cols) from 0 to 1, with sides that are multiples of `PATCH`.

        Returns:
            The features (1 + patches, `WIDTH`), the class token's first; and that token's attention to each patch in
            the last layer, (`HEADS`, patches).
        """
        x = self._tokens(picture.to(self.device))
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            y = self._normed(x, f"{layer}.norm1").to(self.dtype)
            query, key, value = (
                linear(y, *self._pair(f"{layer}.attention.attention.{part}")).view(1, len(x), HEADS, -1).transpose(1, 2)
                for part in ("query", "key", "value")
            )
            y = scaled_dot_product_attention(query, key, value)[0].transpose(0, 1).flatten(1)
            y = linear(y, *self._pair(f"{layer}.attention.output.dense"))
            x = torch.addcmul(x, y, self.tensors[f"{layer}.layer_scale1.lambda1"])
            y = gelu(linear(self._normed(x, f"{layer}.norm2").to(self.dtype), *self._pair(f"{layer}.mlp.fc1")))
            y = linear(y, *self._pair(f"{layer}.mlp.fc2"))
            x = torch.addcmul(x, y, self.tensors[f"{layer}.layer_scale2.lambda1"])
        scores = (query[0, :, :1].float() @ key[0, :, 1:].float().mT)[:, 0] * (WIDTH / HEADS) ** -0.5
        return self._normed(x, "layernorm").cpu(), scores.softmax(1).cpu()
