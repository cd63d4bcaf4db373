"""CuPy on the cases of bench/filters.R, each named kind_size_rows_columns[_channels].

Its arrays are by rows, so their shapes are reversed.
"""
import sys

import cupy
from cupyx.scipy import ndimage

from common import median_time, report


def time_case(kind: str, size: int, shape: list[int]) -> float:
    x = cupy.random.rand(*reversed(shape), dtype=cupy.float32)
    channels = len(shape) - 2
    if kind == "blur":
        return median_time(lambda: ndimage.gaussian_filter(x, [0] * channels + [size, size]), 9)
    weights = cupy.random.rand(*[1] * channels, size, size, dtype=cupy.float32)
    return median_time(lambda: ndimage.convolve(x, weights), 9)


for name in sys.argv[1:]:
    work, *numbers = name.split("_")
    report(name, time_case(work, int(numbers[0]), [int(n) for n in numbers[1:]]))
