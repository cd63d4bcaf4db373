"""Seconds for a training step of a small network in a CUDA graph, and for single convolutions."""
import sys

import torch
from common import median_time, report

SHAPES = [
    (1, 32, 28, 1024, 3, 1),
    (32, 64, 14, 1024, 3, 1),
    (3, 64, 224, 16, 7, 2),
    (64, 64, 56, 32, 3, 1),
    (256, 256, 14, 32, 3, 1),
    (256, 64, 56, 32, 1, 1),
    (3, 8, 1024, 1, 5, 1),
]


def time_step(batch: int = 128, cases: int = 4096, steps: int = 469) -> float:
    nn = torch.nn
    x = torch.randn(cases, 1, 28, 28, device="cuda")
    y = torch.randint(10, (cases,), device="cuda")
    network = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)),
    ).cuda()
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True, capturable=True)

    def step() -> None:
        rows = torch.randint(cases, (batch,), device="cuda")
        optimizer.zero_grad(set_to_none=True)
        nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
        optimizer.step()

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return median_time(lambda: [graph.replay() for _ in range(steps)], 3) / steps


def time_convolution(inputs: int, outputs: int, side: int, cases: int, size: int, stride: int):
    x = torch.randn(cases, inputs, side, side, device="cuda")
    filters = torch.randn(outputs, inputs, size, size, device="cuda")
    return median_time(lambda: torch.nn.functional.conv2d(x, filters, None, stride, size // 2))


def main() -> None:
    picked = sys.argv[1:] or ["quick", "sweep"]
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if "quick" in picked:
        report("step", time_step())
    for shape in SHAPES if "sweep" in picked else []:
        report("_".join(map(str, shape)), time_convolution(*shape))


if __name__ == "__main__":
    main()
