"""The peer of bench/knn.R: seconds for PyTorch to find neighbours by cdist and topk.

Each argument is "points,columns,queries,k,bits". The best of several chunk sizes counts.
"""
import sys

import torch
from common import median_time, report
from torch import Tensor


def neighbours(x: Tensor, query: Tensor, k: int, chunk: int) -> list[tuple[Tensor, Tensor]]:
    return [torch.cdist(part, x).topk(k, largest=False) for part in query.split(chunk)]


for shape in sys.argv[1:]:
    n, d, queries, k, bits = (int(float(number)) for number in shape.split(","))
    dtype = torch.float32 if bits == 32 else torch.float64
    x = torch.randn(n, d, device="cuda", dtype=dtype)
    query = torch.randn(queries, d, device="cuda", dtype=dtype) if queries else x
    chunks = [elements // n for elements in (2**28, 2**30)]
    report(shape, min(median_time(lambda: neighbours(x, query, k, c), 2) for c in chunks))
