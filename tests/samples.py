"""Seeded data of the kinds that are hard for least squares."""

import numpy as np


def _with_stray(x, value):
    x[len(x) // 3] = value
    return x


X_KINDS = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "positive": lambda rng, n: rng.uniform(0, 10, n),
    "normal": lambda rng, n: rng.normal(3, 2, n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "years": lambda rng, n: 1900 + np.linspace(0, 120, n),
    "unix_times": lambda rng, n: 1.7e9 + np.sort(rng.uniform(0, 86400, n)),
    "one_minute": lambda rng, n: 1.7e9 + rng.uniform(0, 60, n),
    "negative_offset": lambda rng, n: -1e6 - rng.uniform(0, 1, n),
    "tiny": lambda rng, n: rng.uniform(1, 3, n) * 1e-13,
    "huge": lambda rng, n: rng.normal(0, 1e13, n),
    "repeated": lambda rng, n: rng.uniform(0, 5, 23)[np.arange(n) % 23],
    "far_outlier": lambda rng, n: _with_stray(rng.uniform(0, 1, n), 1e7),
    "stray_zero": lambda rng, n: _with_stray(1.7e9 + rng.uniform(0, 86400, n), 0),
    "two_clusters": lambda rng, n: rng.normal(0, 1, n) + 1e5 * (np.arange(n) % 2),
}

WEIGHT_KINDS = {
    "none": lambda rng, n: None,
    "mild": lambda rng, n: rng.uniform(0.1, 3, n),
    "wide": lambda rng, n: 10 ** rng.uniform(-8, 8, n),
    "tiny": lambda rng, n: rng.uniform(1, 2, n) * 1e-200,
    "one_pinned": lambda rng, n: _with_stray(np.ones(n), 1e40),
    "two_pinned": lambda rng, n: np.where(np.isin(np.arange(n), [1, n - 2]), 1e30, 1.0),
}


def _smooth(x):
    low, middle, high = np.percentile(x, [20, 50, 80])
    return np.sin((x - middle) / (high - low))


Y_KINDS = {
    "noisy": lambda rng, x: _smooth(x) + rng.normal(0, 0.1, len(x)),
    "pure_noise": lambda rng, x: rng.normal(0, 1, len(x)),
    "precise": lambda rng, x: _smooth(x) + rng.normal(0, 1e-9, len(x)),
    "offset": lambda rng, x: 1e9 + 1e3 * _smooth(x) + rng.normal(0, 1, len(x)),
    "tiny": lambda rng, x: 1e-100 * (_smooth(x) + rng.normal(0, 0.1, len(x))),
    "rounded_parabola": lambda rng, x: 0.3 + 0.7 * (x - np.median(x)) ** 2 / np.var(x),
    "exact_line": lambda rng, x: 2 * x,
    "constant": lambda rng, x: np.full(len(x), 0.1),
}


def sample(seed, n, x_kind="uniform", y_kind="noisy", weight_kind="none"):
    rng = np.random.default_rng(seed)
    x = X_KINDS[x_kind](rng, n)
    return x, Y_KINDS[y_kind](rng, x), WEIGHT_KINDS[weight_kind](rng, n)


def random_case(seed):
    """Keyword arguments of `sample`, a degree and whether there is an intercept."""
    rng = np.random.default_rng([seed, 1])
    degree = int(rng.choice([0, 1, 2, 3, 4, 5, 7, 10, 14, 20]))
    kinds = {
        "n": degree + int(rng.choice([4, 9, 40, 150])),
        "x_kind": str(rng.choice(list(X_KINDS))),
        "y_kind": str(rng.choice(list(Y_KINDS))),
        "weight_kind": str(rng.choice(["none"] * 4 + list(WEIGHT_KINDS))),
    }
    return kinds, degree, degree == 0 or rng.random() < 0.8


def ill_conditioned(seed, rows, columns, condition):
    """A matrix of about that column-scaled condition number and columns from 1e-9 to 1e9 in size,
    and a right-hand side whose residual is as large as its fitted part."""
    rng = np.random.default_rng(seed)
    left = np.linalg.qr(rng.normal(size=(rows, columns + 1))).Q
    right = np.linalg.qr(rng.normal(size=(columns, columns))).Q
    unit = left[:, :-1] * np.geomspace(1, 1 / condition, columns) @ right
    b = unit @ rng.normal(size=columns) + left[:, -1]
    return unit * rng.permutation(np.geomspace(1e-9, 1e9, columns)), b
