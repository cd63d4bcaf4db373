"""Seconds for an epoch of 784-512-256-10 in PyTorch: fused Adam, the step in a CUDA graph."""
import torch
from common import median_time, report
from networks import allow_tf32, dense, epoch_of

x = torch.randn(60000, 784, device="cuda")
for batch in (128, 1024):
    for precision in ("single", "tf32"):
        allow_tf32(precision == "tf32")
        epoch = epoch_of(dense(784, 512, 256, 10), x, batch, True)
        report(f"{precision}_{batch}", median_time(epoch, 3))
