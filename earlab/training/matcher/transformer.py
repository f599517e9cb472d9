"""The first layers of DINOv2's small vision transformer, in grey, with a linear head.

Only the head learns. With so few real people, moving the published weights does harm.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, interpolate, normalize, scaled_dot_product_attention

from earlab.training.matcher.design import CELL_WEIGHTS, REGION

BACKBONE = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
DEPTH = 64
_LAYERS, _WIDTH, _HEADS, _PATCH, _AXES = 6, 384, 6, 14, 300


class LayerNorm(nn.LayerNorm):
    """Spelt out in arithmetic, which ONNX Runtime does five times as fast as its own operator."""

    def forward(self, x: Tensor) -> Tensor:
        centred = x - x.mean(dim=-1, keepdim=True)
        # With a power in place of the product, ONNX Runtime would put its operator back.
        variance = (centred * centred).mean(dim=-1, keepdim=True)
        scaled = centred * torch.rsqrt(variance + self.eps)
        return scaled * self.weight + self.bias if self.elementwise_affine else scaled


class Block(nn.Module):
    """Attention, then a perceptron, as in one published layer."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.norm1, self.norm2 = LayerNorm(_WIDTH, 1e-6), LayerNorm(_WIDTH, 1e-6)
        self.qkv, self.out = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.up, self.down = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)
        state = {}
        for kind in ("weight", "bias"):
            parts = [f"attention.attention.{part}.{kind}" for part in ("query", "key", "value")]
            state[f"qkv.{kind}"] = torch.cat([weights[part] for part in parts])
            state[f"out.{kind}"] = weights[f"attention.output.dense.{kind}"]
            state[f"up.{kind}"] = weights[f"mlp.fc1.{kind}"]
            state[f"down.{kind}"] = weights[f"mlp.fc2.{kind}"]
            state |= {f"norm{n}.{kind}": weights[f"norm{n}.{kind}"] for n in (1, 2)}
        self.load_state_dict(state)
        self.scale1 = nn.Parameter(weights["layer_scale1.lambda1"])
        self.scale2 = nn.Parameter(weights["layer_scale2.lambda1"])

    def forward(self, x: Tensor) -> Tensor:
        split = self.qkv(self.norm1(x)).reshape(-1, x.shape[1], 3, _HEADS, _WIDTH // _HEADS)
        mixed = scaled_dot_product_attention(*split.permute(2, 0, 3, 1, 4).unbind())
        x = x + self.scale1 * self.out(mixed.transpose(1, 2).flatten(2))
        outputs: Tensor = x + self.scale2 * self.down(gelu(self.up(self.norm2(x))))
        return outputs


class Transformer(nn.Module):
    """A region to a unit feature vector for each cell of the grid."""

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors", revision=REVISION))
        self.embed = nn.Conv2d(1, _WIDTH, _PATCH, _PATCH)
        stem = "embeddings.patch_embeddings.projection"
        grey = weights[f"{stem}.weight"].sum(dim=1, keepdim=True)
        self.embed.load_state_dict({"weight": grey, "bias": weights[f"{stem}.bias"]})
        places = weights["embeddings.position_embeddings"]
        square = places[:, 1:].transpose(1, 2).unflatten(2, (37, 37))
        grid = interpolate(square, REGION.grid[::-1], mode="bicubic")
        self.places = nn.Parameter(grid.flatten(2).transpose(1, 2).contiguous())
        self.summary = nn.Parameter(weights["embeddings.cls_token"] + places[:, :1])
        prefixes = [f"encoder.layer.{layer}." for layer in range(_LAYERS)]
        self.blocks = nn.Sequential(
            *(Block({k.removeprefix(p): v for k, v in weights.items()}) for p in prefixes)
        )
        self.norm = LayerNorm(_WIDTH, elementwise_affine=False)
        weights_of_cells = torch.from_numpy(CELL_WEIGHTS).view(1, -1)
        self.shares = weights_of_cells / weights_of_cells.sum()
        self.requires_grad_(False)
        self.usual, self.axes = torch.zeros(()), torch.eye(_WIDTH)[:, :_AXES]
        self.head = nn.Linear(_AXES, DEPTH, bias=False)
        nn.init.eye_(self.head.weight)

    def tokens(self, pixels: Tensor) -> Tensor:
        """Return ``[region, cell, width]``, less each region's mean, which tells of its camera."""
        x = self.embed(pixels).flatten(2).transpose(1, 2) + self.places
        x = torch.cat([self.summary.expand(x.shape[0], 1, _WIDTH), x], dim=1)
        tokens: Tensor = self.norm(self.blocks(x)[:, 1:]).float()
        return tokens - self.shares @ tokens

    def find_axes(self, pixels: Tensor) -> None:
        """Let the head read the half-whitened principal components of some regions' tokens."""
        tokens = torch.cat([self.tokens(part) for part in pixels.split(32)])
        self.usual = tokens.mean(dim=0)
        variances, axes = torch.linalg.eigh((tokens - self.usual).flatten(0, 1).T.cov())
        self.axes = (axes * variances.clamp(min=1e-6) ** -0.25).flip(1)[:, :_AXES].contiguous()

    def forward(self, pixels: Tensor) -> Tensor:
        features = (self.tokens(pixels) - self.usual) @ (self.axes @ self.head.weight.T)
        return normalize(features.float(), dim=2)
