"""Training and serving of linear models and projections."""

import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comparison import Array, Comparison, Peers, QualityMetrics
from sklearn.datasets import load_svmlight_file
from sklearn.svm import LinearSVC


def read_liblinear(path: str) -> Array:
    header, weights = Path(path).read_text().split("\nw\n")
    labels = next(line.split()[1:] for line in header.splitlines() if line.startswith("label"))
    return np.column_stack([np.array(labels, float), np.loadtxt(weights.splitlines()).T])


def prepare_multiclass(data: list[str], c: float, tol: float, model: str) -> Comparison:
    """Crammer and Singer's SVM with no bias. The output has one row per class: its label, then its weights."""
    if len(data) == 1:
        x, y = load_svmlight_file(data[0])
    else:
        x, y = np.load(data[0]).astype(np.float64), np.loadtxt(data[1])

    def fit_model() -> Array:
        svm = LinearSVC(C=c, tol=tol, multi_class="crammer_singer", fit_intercept=False, random_state=0).fit(x, y)
        return np.column_stack([svm.classes_, svm.coef_])

    def evaluate_output(actual: Array) -> QualityMetrics:
        table = actual.reshape(-1, 1 + x.shape[1])
        weights, is_label = table[:, 1:], y[:, None] == table[:, 0]
        scores = x @ weights.T
        return {"primal": np.square(weights).sum() / 2 + c * ((scores + ~is_label).max(1) - scores[is_label]).sum()}

    def run_liblinear() -> Any:
        subprocess.run(["liblinear-train", "-q", "-s", "4", "-c", str(c), "-e", str(tol), data[0], model], check=True)
        return lambda: read_liblinear(model)

    peers: Peers = {"liblinear-train": run_liblinear} if len(data) == 1 else {"scikit-learn's LIBLINEAR": fit_model}
    return Comparison(peers, evaluate_output)


def prepare_prediction(x: str, weights: str, bias: str) -> Comparison:
    rows, w, b = np.load(x), np.load(weights), np.load(bias)
    expected = (rows.astype(np.float64) @ w.T + b).argmax(1)
    return Comparison(
        {"NumPy by hand": lambda: (rows @ w.T + b).argmax(1)}, lambda actual: {"wrong": np.mean(actual != expected)}
    )


def prepare_projection(x: str, hidden: int, dim: int) -> Comparison:
    """A head of the same shape as hinge's but with different weights, so the output is not evaluated."""
    rows = np.load(x)
    shapes = [(rows.shape[1], dim), *([(rows.shape[1], hidden), (hidden, dim)] if hidden else [])]
    layers = [torch.nn.Linear(*shape).requires_grad_(False) for shape in shapes]
    weights = [layer.weight.numpy().T.copy() for layer in layers]
    biases = [layer.bias.numpy() for layer in layers]
    tensor = torch.from_numpy(rows)

    def run_torch() -> Any:
        z = layers[0](tensor)
        if hidden:
            z.addmm_(layers[1](tensor).relu_(), layers[2].weight.T)
        return z.div_(z.norm(dim=1, keepdim=True))

    def run_numpy() -> Array:
        z = rows @ weights[0] + biases[0]
        if hidden:
            z += np.maximum(rows @ weights[1] + biases[1], 0) @ weights[2]
        z /= np.sqrt(np.einsum("ij,ij->i", z, z))[:, None]
        return z

    return Comparison({"PyTorch": run_torch, "NumPy by hand": run_numpy}, lambda _: {})
