"""PyTorch, and through it cuBLAS and cuSOLVER, on the cases of bench/linalg.R that are named."""
import sys

import torch
from common import median_time, report


def normal(rows: int, cols: int) -> torch.Tensor:
    return torch.randn(rows, cols, dtype=torch.float64, device="cuda")


def main(cases: list[str]) -> None:
    a, b, tall = normal(8192, 8192), normal(8192, 8192), normal(1_000_000, 64)
    positive = a.T @ a / 8192 + torch.eye(8192, device="cuda")
    wider = normal(200_000, 200)
    work = {
        "product": lambda: a @ b,
        "cholesky": lambda: torch.linalg.cholesky(positive),
        "qr": lambda: torch.linalg.qr(tall),
        "solve": lambda: torch.linalg.solve(a, b[:, 0]),
        "svd": lambda: torch.linalg.svd(wider, full_matrices=False),
    }
    for case in cases:
        if case in work:
            report(case, median_time(work[case], 11))


if __name__ == "__main__":
    main(sys.argv[1:])
