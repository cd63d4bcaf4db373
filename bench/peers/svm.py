"""ThunderSVM, through the C interface of the library in THUNDERSVM_LIBRARY.

Arguments: a file of doubles, row by row with the class last; its columns; gamma; cost.
"""
import ctypes
import os
import sys

import numpy as np

from common import median_time, report

library = ctypes.CDLL(os.environ["THUNDERSVM_LIBRARY"])
library.model_new.restype = ctypes.c_void_p
table = np.fromfile(sys.argv[1]).reshape(-1, int(sys.argv[2]) + 1).astype(np.float32)
gamma, cost = map(float, sys.argv[3:5])

# Compressed rows are its own format, and are made before the clock starts.
x, y = table[:, :-1], table[:, -1].copy()
rows, columns = np.nonzero(x)
compressed = [x[rows, columns], np.searchsorted(rows, np.arange(len(x) + 1)).astype(np.int32),
              columns.astype(np.int32), y]
support_vectors = []


def fit() -> None:
    c_svc, radial, degree, unlimited = 0, 2, 3, -1
    model = ctypes.c_void_p(library.model_new(c_svc))
    coef0, nu, epsilon, tolerance = 0, 0.5, 0.1, 0.001
    library.sparse_model_scikit(
        len(x), *(ctypes.c_void_p(part.ctypes.data) for part in compressed), c_svc, radial, degree,
        *map(ctypes.c_float, (gamma, coef0, cost, nu, epsilon, tolerance)),
        0, 0, None, None, 0,  # no probabilities, class weights or log
        unlimited, unlimited, unlimited, 0,  # iterations, threads and memory; the card
        *(ctypes.byref(ctypes.c_int()) for _ in range(3)), model)
    support_vectors.append(library.n_sv(model))
    library.model_free(model)


report("seconds", median_time(fit, 3))
report("support_vectors", support_vectors[-1])
