"""PyTorch on the cases of bench/fft.R. Its arrays are by rows, so their shapes are reversed."""
import sys
from typing import Callable

import torch
from torch.fft import fft, fftn, ifft

from common import median_time, report


def time_case(work: str, shape: list[int]) -> float:
    x, y = (torch.randn(shape, dtype=torch.float64, device="cuda") for _ in range(2))
    z, narrow = torch.complex(x, y), x.float()
    cases: dict[str, Callable[[], object]] = {
        "fft": lambda: fftn(x),
        "complex": lambda: fftn(z),
        "single": lambda: fftn(narrow),
        "mvfft": lambda: fft(x),
        "periodogram": lambda: fft(x - x.mean()).abs() ** 2 / x.numel(),
        "correlation": lambda: ifft(fft(x) * fft(y).conj(), norm="forward").real.contiguous(),
    }
    return median_time(cases[work])


for case in sys.argv[1:]:
    name, extents = case.split(":")
    report(case, time_case(name, [int(extent) for extent in reversed(extents.split("x"))]))
