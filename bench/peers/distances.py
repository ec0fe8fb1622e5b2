"""Distance matrices."""

import faiss
import numpy as np
import torch
from comparison import (
    Array,
    Comparison,
    Peers,
    QualityMetrics,
    compute_reference_distances,
    compute_squared_norms,
    normalize_rows,
    sample_row_indices,
)


def prepare_distances(a: str, b: str, metric: str) -> Comparison:
    x = np.load(a)
    y = x if a == b else np.load(b)
    tx, ty = torch.from_numpy(x), torch.from_numpy(y)
    out, product = np.empty((len(x), len(y)), np.float32), np.empty((len(x), len(y)), np.float32)

    def run_numpy() -> Array:
        if metric == "dot":
            return np.matmul(x, y.T, out=out)
        if metric == "cosine":
            return np.subtract(1, np.matmul(normalize_rows(x), normalize_rows(y).T, out=out), out=out)
        np.matmul(x * -2, y.T, out=out)
        np.add(out, compute_squared_norms(x)[:, None], out=out)
        np.add(out, compute_squared_norms(y), out=out)
        np.maximum(out, 0, out=out)
        return np.sqrt(out, out=out) if metric == "euclidean" else out

    def run_sgemm() -> None:
        np.matmul(x, y.T, out=product)

    def run_faiss() -> Array:
        squares = faiss.pairwise_distances(x, y)
        return squares if metric == "squared" else lambda: np.sqrt(np.maximum(squares, 0))

    peers: Peers = {"NumPy by hand": run_numpy, "sgemm alone": run_sgemm}
    if metric in ("euclidean", "squared"):
        peers["faiss"] = run_faiss
    if metric == "euclidean":
        peers["PyTorch"] = lambda: torch.cdist(tx, ty)

    sampled_rows = sample_row_indices(len(x))
    expected = compute_reference_distances(x[sampled_rows], y, metric)

    def evaluate_output(actual: Array) -> QualityMetrics:
        errors = np.abs(actual.reshape(out.shape)[sampled_rows] - expected)
        if metric == "cosine":
            return {"absolute": errors.max()}
        if metric == "dot":
            norm_products = np.sqrt(np.outer(compute_squared_norms(x[sampled_rows]), compute_squared_norms(y)))
            return {"of ‖a‖‖b‖": (errors / norm_products).max()}
        return {"relative": (errors[expected > 0] / expected[expected > 0]).max()}

    return Comparison(peers, evaluate_output)
