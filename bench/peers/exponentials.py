"""Log-sum-exp and softmax, of each row of a matrix."""

import numpy as np
import torch
from comparison import Array, Comparison, QualityMetrics


def load_rows(path: str) -> tuple[Array, int | None]:
    """Return the values and the axis to reduce. A single row is a vector, which NumPy reduces faster."""
    values = np.load(path)
    return (values[0], None) if len(values) == 1 else (values, 1)


def prepare_logsumexp(x: str) -> Comparison:
    values, axis = load_rows(x)
    tensor, scratch = torch.from_numpy(values), np.empty_like(values)
    expected = tensor.double().logsumexp(-1).numpy()

    def run_numpy() -> Array:
        max_value = values.max(axis)
        np.subtract(values, max_value[:, None] if axis else max_value, out=scratch)
        return np.log(np.exp(scratch, out=scratch).sum(axis)) + max_value

    def evaluate_output(actual: Array) -> QualityMetrics:
        return {"relative": (np.abs(actual - expected) / np.maximum(1, np.abs(expected))).max()}

    return Comparison({"NumPy by hand": run_numpy, "PyTorch": lambda: tensor.logsumexp(-1)}, evaluate_output)


def prepare_softmax(x: str) -> Comparison:
    values, _ = load_rows(x)
    tensor, out = torch.from_numpy(values), np.empty_like(values)
    expected = tensor.double().softmax(0).numpy()

    def run_numpy() -> Array:
        np.exp(np.subtract(values, values.max(), out=out), out=out)
        return np.multiply(out, 1 / out.sum(), out=out)

    peers = {"NumPy by hand": run_numpy, "PyTorch": lambda: tensor.softmax(0)}
    return Comparison(peers, lambda actual: {"absolute": np.abs(actual - expected).max()})
