"""Reductions of the squared distances from each row of a to the rows of b, and k-means."""

import faiss
import jax
import numpy as np
import torch
from comparison import (
    Array,
    Comparison,
    Peers,
    QualityMetrics,
    compute_reference_distances,
    compute_squared_norms,
    sample_row_indices,
)
from xla import compile_call

SCALE = -3.0


def compute_expanded_distances(x: Array, y: Array) -> Array:
    """Return squared distances as ‖x‖² + ‖y‖² − 2x·y."""
    return (x * x).sum(1, keepdims=True) + (y * y).sum(1) - 2 * (x @ y.T)


def prepare_softmin(a: str, b: str) -> Comparison:
    x, y = np.load(a), np.load(b)
    tx, ty = torch.from_numpy(x), torch.from_numpy(y)
    sampled_rows = sample_row_indices(len(x))
    expected = torch.from_numpy(SCALE * compute_reference_distances(x[sampled_rows], y, "squared")).logsumexp(1).numpy()

    def run_torch() -> Array:
        exponents = torch.addmm(SCALE * ty.square().sum(1), tx, ty.T, alpha=-2 * SCALE)
        return exponents.logsumexp(1) + SCALE * tx.square().sum(1)

    peers: Peers = {
        "JAX": compile_call(lambda x, y: jax.nn.logsumexp(SCALE * compute_expanded_distances(x, y), 1), x, y),
        "PyTorch": run_torch,
    }
    return Comparison(peers, lambda actual: {"absolute": np.abs(actual[sampled_rows] - expected).max()})


def prepare_argmin(a: str, b: str) -> Comparison:
    x, y = np.load(a), np.load(b)
    scores = np.empty((len(x), len(y)), np.float32)
    sampled_rows = sample_row_indices(len(x))
    expected = compute_reference_distances(x[sampled_rows], y, "squared").argmin(1)

    def run_numpy() -> Array:
        return np.subtract(np.matmul(x, y.T, out=scores), compute_squared_norms(y) / 2, out=scores).argmax(1)

    peers: Peers = {
        "faiss": lambda: faiss.knn(x, y, 1)[1],
        "JAX": compile_call(lambda x, y: compute_expanded_distances(x, y).argmin(1), x, y),
        "NumPy by hand": run_numpy,
    }
    return Comparison(peers, lambda actual: {"missed": (actual[sampled_rows] != expected).mean()})


def prepare_kmeans(x: str, k: int) -> Comparison:
    rows = np.load(x)

    def run_faiss() -> Array:
        model = faiss.Kmeans(rows.shape[1], k)
        model.train(rows)
        return model.assign(rows)[1]

    def evaluate_output(clusters: Array) -> QualityMetrics:
        members = (rows[clusters == c].astype(np.float64) for c in np.unique(clusters))
        return {"sum of squares": sum(np.square(cluster - cluster.mean(0)).sum() for cluster in members)}

    return Comparison({"faiss": run_faiss}, evaluate_output)
