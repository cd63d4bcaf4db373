"""PyTorch on the cases of bench/distributions.R, without its checks of the arguments."""
import sys
from typing import Callable

import torch
from torch import distributions as d

from common import median_time, report

torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda")
d.Distribution.set_default_validate_args(False)

n = int(sys.argv[1])
p, z = torch.rand(n), torch.randn(n)
x = d.Gamma(3.0, 1.0).sample((n,))
a, large = 0.5 + 29.5 * torch.rand(n), 1e3 + 9.9e4 * torch.rand(n)
k, wins, near = torch.poisson(a), d.Binomial(50, p).sample(), large + z * large.sqrt()
mean, sigma = torch.zeros(10), torch.eye(10) + 1

cases: dict[str, Callable[[], object]] = {
    "dpois": lambda: d.Poisson(a).log_prob(k).sum().item(),
    "dbinom": lambda: d.Binomial(50, p).log_prob(wins).sum().item(),
    "dnbinom": lambda: d.NegativeBinomial(a, 0.5).log_prob(k).sum().item(),
    "dgamma": lambda: d.Gamma(a, 2.0).log_prob(x).sum().item(),
    "dbeta": lambda: d.Beta(a, x).log_prob(p).sum().item(),
    "dt": lambda: d.StudentT(a).log_prob(z).sum().item(),
    "dweibull": lambda: d.Weibull(a, 1.5).log_prob(x).sum().item(),
    "dlnorm": lambda: d.LogNormal(z, 2.0).log_prob(x).sum().item(),
    "pgamma": lambda: torch.special.gammainc(a, x),
    "pgamma_large": lambda: torch.special.gammainc(large, near),
    "ppois": lambda: torch.special.gammaincc(k + 1, a),
    "lbeta": lambda: a.lgamma() + x.lgamma() - (a + x).lgamma(),
    "rbeta": lambda: d.Beta(a, x).sample(),
    "rt": lambda: d.StudentT(a).sample(),
    "rmvnorm": lambda: d.MultivariateNormal(mean, sigma).sample((n // 10,)),
}
for name in sys.argv[2:]:
    if name in cases:
        report(name, median_time(cases[name], 3))
