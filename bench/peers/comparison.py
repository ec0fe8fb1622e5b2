"""The Comparison type that every kind of case returns to the server, and helpers for reference results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

Array = Any
QualityMetrics = dict[str, float]
Peers = dict[str, Callable[[], Any]]


@dataclass
class Comparison:
    """The peers' calls, and a function that evaluates any implementation's flattened output against float64."""

    peers: Peers
    evaluate_output: Callable[[Array], QualityMetrics]


def flatten_output(output: Any) -> Array:
    """Return output as a float64 vector. A callable output defers evaluation-only work until timing has ended."""
    if callable(output):
        return flatten_output(output())
    if isinstance(output, tuple | list):
        return np.concatenate([flatten_output(part) for part in output])
    if isinstance(output, torch.Tensor):
        output = output.detach().numpy()
    return np.asarray(output, np.float64).ravel()


def sample_row_indices(row_count: int) -> Array:
    """Return up to 32 evenly spaced row indices, on which an output is evaluated."""
    return np.unique(np.linspace(0, row_count - 1, 32).astype(int))


def compute_squared_norms(x: Array) -> Array:
    return np.einsum("ij,ij->i", x, x)


def normalize_rows(x: Array) -> Array:
    return x / np.sqrt(compute_squared_norms(x))[:, None]


def compute_reference_distances(a: Array, b: Array, metric: str) -> Array:
    a, b = a.astype(np.float64), b.astype(np.float64)
    if metric == "dot":
        return a @ b.T
    if metric == "cosine":
        return 1 - normalize_rows(a) @ normalize_rows(b).T
    distances = torch.cdist(torch.from_numpy(a), torch.from_numpy(b), compute_mode="donot_use_mm_for_euclid_dist")
    return distances.numpy() ** (2 if metric == "squared" else 1)
