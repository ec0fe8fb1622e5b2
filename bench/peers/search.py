"""Exact search. The output is the neighbours' row indices. Only prepare_index_build times building an index."""

from typing import Any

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
from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator

# The NumPy peer stores the whole score matrix, so it runs only up to this many scores.
MAX_NUMPY_SCORES = 2e7


def build_flat_index(rows: Array, metric: str) -> Any:
    flat = (faiss.IndexFlatIP if metric in ("cosine", "dot") else faiss.IndexFlatL2)(rows.shape[1])
    flat.add(normalize_rows(rows) if metric == "cosine" else rows)
    return flat


def compute_miss_rate(actual: Array, queries: Array, rows: Array, metric: str, k: int) -> QualityMetrics:
    """Return the fraction of the true k nearest neighbours that are missing from actual."""
    sampled_rows = sample_row_indices(len(queries))
    keys = compute_reference_distances(queries[sampled_rows], rows, metric) * (-1 if metric == "dot" else 1)
    found = actual.reshape(len(queries), k)[sampled_rows]
    nearest = np.argpartition(keys, k - 1)[:, :k]
    recall = np.mean([np.isin(expected, returned) for expected, returned in zip(nearest, found, strict=True)])
    return {"missed": 1 - recall}


def prepare_search(queries: str, gallery: str, metric: str, k: int) -> Comparison:
    q, rows = np.load(queries), np.load(gallery)
    flat = build_flat_index(rows, metric)
    prepared = normalize_rows(rows) if metric == "cosine" else rows
    offsets = 0 if metric in ("cosine", "dot") else compute_squared_norms(rows) / 2

    def run_numpy() -> Array:
        products = prepared @ q[0] if len(q) == 1 else q @ prepared.T
        return np.argpartition(np.subtract(offsets, products, out=products), k - 1)[..., :k]

    peers: Peers = {"faiss": lambda: flat.search(q, k)[1]}
    if len(q) * len(rows) <= MAX_NUMPY_SCORES:
        peers["NumPy by hand"] = run_numpy
    return Comparison(peers, lambda actual: compute_miss_rate(actual, q, rows, metric, k))


def prepare_index_build(gallery: str, metric: str) -> Comparison:
    rows = np.load(gallery)

    def build_index() -> None:
        build_flat_index(rows, metric)

    return Comparison({"faiss": build_index}, lambda _: {})


def prepare_radius_search(queries: str, gallery: str, radius: float) -> Comparison:
    q, rows = np.load(queries), np.load(gallery)
    flat = build_flat_index(rows, "euclidean")
    sampled_rows = sample_row_indices(len(q))
    expected = (compute_reference_distances(q[sampled_rows], rows, "euclidean") <= radius).sum(1)

    def evaluate_output(counts: Array) -> QualityMetrics:
        return {"miscounted": np.abs(counts[sampled_rows] - expected).sum() / max(1, expected.sum())}

    return Comparison({"faiss": lambda: np.diff(flat.range_search(q, radius**2)[0])}, evaluate_output)


def prepare_rerank(queries: str, gallery: str, candidates: str, k: int) -> Comparison:
    """The candidates file must list row indices in ascending order."""
    q, rows, candidate_rows = np.load(queries), np.load(gallery), np.loadtxt(candidates, int)
    offsets = compute_squared_norms(rows) / 2

    def run_numpy() -> Array:
        return candidate_rows[np.argpartition(offsets[candidate_rows] - rows.take(candidate_rows, 0) @ q[0], k - 1)[:k]]

    def evaluate_output(actual: Array) -> QualityMetrics:
        return compute_miss_rate(np.searchsorted(candidate_rows, actual), q, rows[candidate_rows], "euclidean", k)

    return Comparison({"NumPy by hand": run_numpy}, evaluate_output)


def prepare_retrieval(z: str, labels: str) -> Comparison:
    """The output is Recall@1, R-precision and MAP@R."""
    rows, classes = torch.from_numpy(np.load(z)), torch.from_numpy(np.loadtxt(labels, int))
    names = ("precision_at_1", "r_precision", "mean_average_precision_at_r")
    calculator = AccuracyCalculator(include=names, k="max_bin_count")

    def compute_scores() -> list[float]:
        scores = calculator.get_accuracy(rows, classes)
        return [scores[name] for name in names]

    def evaluate_output(actual: Array) -> QualityMetrics:
        return dict(zip(("Recall@1", "R-precision", "MAP@R"), actual, strict=True))

    return Comparison({"pytorch-metric-learning": compute_scores}, evaluate_output)
