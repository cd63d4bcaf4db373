"""PyTorch on the cases of bench/reductions.R. Its arrays are by rows, so they are turned around."""
import sys

import torch

from common import median_time, report


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(*shape, dtype=torch.float64, device="cuda")


def groups_of(n: int, count: int, kind: str = "even") -> torch.Tensor:
    share = torch.rand(n, dtype=torch.float64, device="cuda")
    if kind == "sorted":
        share = torch.arange(1, n + 1, dtype=torch.float64, device="cuda") / (n + 1)
    return (count**share - 1 if kind == "skewed" else count * share).long()


def targets() -> None:
    x = normal(20, 10**6)
    report("row_max", median_time(lambda: x.amax(0)))
    x, g = normal(10**7), groups_of(10**7, 1000)
    report("rowsum", median_time(lambda: x.new_zeros(1000).index_add_(0, g, x)))
    probs = torch.linspace(0, 1, 5, dtype=torch.float64, device="cuda")
    report("quantile", median_time(lambda: x.quantile(probs)))
    breaks = normal(1000).sort().values
    report("search", median_time(lambda: torch.bucketize(x, breaks, out_int32=True, right=True)))
    x = normal(10**8)
    report("median", median_time(x.median))
    report("sort", median_time(x.sort))
    report("cumsum", median_time(lambda: x.cumsum(0)))


def margin(shape: tuple[int, ...], kept: int) -> None:
    x = normal(*reversed(shape))
    axis = len(shape) - kept
    others = tuple(k for k in range(len(shape)) if k != axis)

    def slices() -> torch.Tensor:
        return x.movedim(axis, 0).flatten(1)

    cases = {
        "sum": lambda: x.sum(others),
        "max": lambda: x.amax(others),
        "place": lambda: slices().argmax(1),
        "logsumexp": lambda: x.logsumexp(others),
        "sd": lambda: x.std(others),
        "median": lambda: slices().median(1),
    }
    for case, work in cases.items():
        report(f"{case}_{'x'.join(map(str, shape))}_{kept}", median_time(work, 3))


def margins() -> None:
    for shape in (10**7, 5), (5, 10**7), (1000003, 37), (129, 400009), (7001, 7001):
        margin(shape, 1)
        margin(shape, 2)
    margin((200, 300, 800), 2)


def grouped(x: torch.Tensor, count: int, kind: str) -> None:
    g = groups_of(len(x), count, kind)
    cases = {
        "sum": lambda: x.new_zeros(count).index_add_(0, g, x),
        "max": lambda: x.new_full((count,), -torch.inf).scatter_reduce_(0, g, x, "amax"),
        "count": lambda: g.bincount(minlength=count),
    }
    for case, work in cases.items():
        report(f"{case}_{kind}_{count}", median_time(work, 3))


def groups() -> None:
    x = normal(10**7)
    for kind in "even", "skewed", "sorted":
        for count in 3, 1000, 30000, 10**6:
            grouped(x, count, kind)


for part in sys.argv[1:]:
    {"targets": targets, "margins": margins, "groups": groups}[part]()
