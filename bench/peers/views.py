"""Eager PyTorch on the cases of bench/views.R, with its matrices, by rows, turned around."""
import sys
from typing import Callable

import torch

from common import median_time, report

side, long = int(sys.argv[1]), int(float(sys.argv[2]))
picked = sys.argv[3:] or ["filter", "assign", "shapes"]


def filtered(x: torch.Tensor) -> torch.Tensor:
    n = x.shape[0] - 4
    return sum((5 * j + i + 1) / 325 * x[j:j + n, i:i + n] for i in range(5) for j in range(5))


def assign(x: torch.Tensor) -> None:
    for i in range(200):
        x[0, i] = 0


def cases_of(n: int, m: int) -> dict[str, Callable[[], object]]:
    x = torch.rand(m, n, dtype=torch.float64, device="cuda")
    table = torch.rand(256, dtype=torch.float64, device="cuda")
    levels = (x.view(-1) * 255).int()
    rows, columns = torch.randperm(n, device="cuda"), torch.randperm(m, device="cuda")
    return {
        "laplacian": lambda: x.roll(1, 1) + x.roll(-1, 1) + x.roll(1, 0) + x.roll(-1, 0) - 4 * x,
        "difference": lambda: x[:, 1:] - x[:, :-1],
        "reversed": lambda: x.flip(0, 1),
        "halved": lambda: x[::2, ::2].contiguous(),
        "column": lambda: x[1] * x[2],
        "row": lambda: x[:, 1] * x[:, 2],
        "lookup": lambda: table[levels] * 2,
        "rows": lambda: x[:, rows],
        "columns": lambda: x[columns],
        "rbind": lambda: torch.cat([x, x], 1),
    }


if "filter" in picked:
    image = torch.rand(side, side, device="cuda")
    report("slices", median_time(lambda: filtered(image)))
    pad = torch.nn.functional.pad
    report("shifts", median_time(lambda: filtered(pad(image[None], (2, 2, 2, 2), "reflect")[0])))
if "assign" in picked:
    tall = torch.rand(10, long, dtype=torch.float64, device="cuda")
    report("assign", median_time(lambda: assign(tall)))
if "shapes" in picked:
    eighth = side * side // 8
    shapes = {"square": (side, side), "odd": (side + 3, side - 5), "tall": (eighth, 8),
              "wide": (7, eighth)}
    for shape, size in shapes.items():
        for name, work in cases_of(*size).items():
            report(f"{name}_{shape}", median_time(work, 3))
