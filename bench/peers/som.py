"""The peer of bench/som.R: fastersom's fit of a square map, on data that are already on the device.

The arguments are a file of single floats that holds a matrix by columns, its number of columns, the
side of the map and the epochs. The errors are measured outside the timed fit.
"""
import sys

import numpy as np
import torch
from common import median_time, report
from fastersom import SOM


def main(path: str, columns: int, side: int, epochs: int) -> None:
    by_columns = np.fromfile(path, np.float32).reshape(columns, -1)
    x = torch.from_numpy(by_columns).cuda().T.contiguous()
    som = SOM(side, side, epochs, random_state=0, device="cuda")
    report("seconds", median_time(lambda: som.fit(x), 7))
    report("quantization", som.quantization_error(x))
    report("topographic", som.topographic_error(x))


main(sys.argv[1], *(int(argument) for argument in sys.argv[2:]))
