"""PyTorch on the cases of bench/networks.R, with fused Adam. Seconds."""
import sys
from typing import Callable

import torch
from common import median_time, report
from torch import nn


def dense(*sizes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, units in zip(sizes, sizes[1:]):
        layers += [nn.Linear(inputs, units, device="cuda"), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def allow_tf32(allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = allowed


def epoch_of(network: nn.Module, x: torch.Tensor, batch: int, captured: bool) -> Callable[[], None]:
    y = x.flatten(1)[:, :10].argmax(dim=1)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-4, fused=True, capturable=captured)
    rows = torch.arange(batch, device="cuda")

    def step(rows: torch.Tensor) -> None:
        optimizer.zero_grad(set_to_none=True)
        nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
        optimizer.step()

    def eager_epoch() -> None:
        for chosen in torch.randperm(len(x), device="cuda").split(batch):
            step(chosen)

    if not captured:
        return eager_epoch
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step(rows)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(rows)

    # The last, short batch is left out, which is in PyTorch's favour.
    def captured_epoch() -> None:
        order = torch.randperm(len(x), device="cuda")
        for first in range(0, len(x) - batch + 1, batch):
            rows.copy_(order[first : first + batch])
            graph.replay()

    # The graph has only the addresses of the network and the optimiser, which must live on.
    captured_epoch.keeps = step  # type: ignore[attr-defined]
    return captured_epoch


def wide() -> None:
    allow_tf32(True)
    x = torch.randn(100000, 1024, device="cuda")

    def start() -> Callable[[], None]:
        return epoch_of(dense(1024, 4096, 4096, 4096, 10), x, 4096, False)

    def call() -> None:
        epoch = start()
        for _ in range(3):
            epoch()

    report("wide_epoch", median_time(start(), 1))
    report("wide_call", median_time(call, 5))


def cnn() -> None:
    torch.backends.cudnn.benchmark = True
    x = torch.rand(60000, 1, 28, 28, device="cuda")
    for precision in ("single", "tf32"):
        allow_tf32(precision == "tf32")
        network = nn.Sequential(
            nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
            nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
            nn.Flatten(), dense(3136, 128, 10),
        ).cuda()  # fmt: skip
        report(f"cnn_{precision}", median_time(epoch_of(network, x, 128, True), 1))


def sweep() -> None:
    allow_tf32(True)
    x = torch.randn(32768, 784, device="cuda")
    for width in (16, 256, 1024, 2048, 8192):
        for batch in (32, 512, 8192):
            rows = min(32768, batch * (64 if width > 2048 else 256))
            epoch = epoch_of(dense(784, width, width, 10), x[:rows], batch, True)
            report(f"sweep_{width}_{batch}", median_time(epoch, 1))


if __name__ == "__main__":
    for case in (wide, cnn, sweep):
        if len(sys.argv) == 1 or case.__name__ in sys.argv:
            case()
