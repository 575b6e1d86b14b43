"""Small models with the forms of BERT, ResNet and Llama."""

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, VOCABULARY = 64, 4, 90


def heads_of(x, count):
    return x.unflatten(-1, (count, -1)).transpose(1, 2)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(200, WIDTH)
        self.qkv, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))
        self.norms = nn.ModuleList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)])

    def forward(self, tokens):
        x = self.words(tokens) + self.positions(torch.arange(tokens.shape[1], device=tokens.device))
        q, k, v = (heads_of(part, HEADS) for part in self.qkv(x).chunk(3, -1))
        attended = functional.scaled_dot_product_attention(q, k, v, (tokens > 0)[:, None, None])
        x = self.norms[0](x + self.merge(attended.transpose(1, 2).flatten(2)))
        return self.norms[1](x + self.mlp(x))


def conv_and_norm(inputs, outputs, stride=1, bias=False):
    norm = nn.BatchNorm2d(outputs)
    for values in norm.weight, norm.bias, norm.running_mean, norm.running_var:
        nn.init.uniform_(values, 0.5, 1.5)
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=bias), norm)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv_and_norm(3, 16, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(conv_and_norm(16, 16), nn.SiLU(), conv_and_norm(16, 16, bias=True))
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10))

    def forward(self, images):
        x = self.stem(images)
        return self.head((x + self.block(x)).relu())


class Decoder(nn.Module):
    """`write` puts the new keys or values into a cache, and returns all that attention reads."""

    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(VOCABULARY, WIDTH), nn.RMSNorm(WIDTH, 1e-6)
        self.q, self.k, self.v = (
            nn.Linear(WIDTH, width, bias=False) for width in (WIDTH, WIDTH // 2, WIDTH // 2)
        )
        self.gate, self.up, self.down = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(3))
        self.register_buffer("frequencies", 0.5 ** torch.arange(WIDTH // HEADS // 2))

    def turned(self, x, positions):
        angles = positions[:, None] * self.frequencies
        angles, half = torch.cat([angles, angles], -1), x.shape[-1] // 2
        return x * angles.cos().to(x.dtype) + torch.cat(
            [-x[..., half:], x[..., :half]], -1
        ) * angles.sin().to(x.dtype)

    def forward(self, tokens, start, keys, values, write):
        x = self.words(tokens)
        positions = torch.arange(tokens.shape[1], device=tokens.device) + start
        q = self.turned(heads_of(self.q(self.norm(x)), HEADS), positions)
        keys = write(keys, positions, self.turned(heads_of(self.k(x), HEADS // 2), positions))
        values = write(values, positions, heads_of(self.v(x), HEADS // 2))

        is_seen = torch.arange(keys.shape[2], device=tokens.device) <= positions[:, None]
        attended = functional.scaled_dot_product_attention(q, keys, values, is_seen, enable_gqa=True)
        x = x + attended.transpose(1, 2).flatten(2)
        x = x + self.down(functional.silu(self.gate(x)) * self.up(x))
        return functional.linear(x[:, -1], self.words.weight), keys, values


def tokens(batch, length):
    return torch.randint(1, VOCABULARY, (batch, length))


def cache(length):
    return torch.zeros(2, HEADS // 2, length, WIDTH // HEADS)
