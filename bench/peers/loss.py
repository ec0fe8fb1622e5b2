"""The lifted structured loss with margin 1. The output is the loss followed by its gradient."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch
from comparison import Array, Comparison, Peers, QualityMetrics, compute_squared_norms, flatten_output
from pytorch_metric_learning import distances, losses
from torch import Tensor
from xla import compile_call

Loss = Callable[[Tensor], Tensor]

# pytorch-metric-learning's smooth form allocates a matrix of positive pairs by negative pairs.
MAX_PAIR_MATRIX_SIZE = 2e7
# The JAX peer stores a row difference for each positive pair, which is faster only for small classes.
MAX_JAX_CLASS_SIZE = 16


def make_numpy_call(z: Array, same_label: Array, gradient: bool) -> Callable[[], Any]:
    """Two matrix products and in-place passes, with no guard against cancellation or underflow."""
    n = len(z)
    first, second = np.nonzero(np.triu(same_label, 1))
    pair_indices, transposed_indices = first * n + second, second * n + first
    endpoints = np.concatenate([first, second])
    negative = (~same_label).astype(np.float32)
    d, w = np.empty((n, n), np.float32), np.empty((n, n), np.float32)
    scratch, ones = np.empty((n, n), np.float32), np.ones(n, np.float32)

    def evaluate_loss() -> Any:
        squares = compute_squared_norms(z)
        np.matmul(z * -2, z.T, out=d)
        np.add(d, squares[:, None], out=d)
        np.add(d, squares, out=d)
        np.maximum(d, 1e-12, out=d)
        np.sqrt(d, out=d)
        np.subtract(1, d, out=w)
        np.exp(w, out=w)
        np.multiply(w, negative, out=w)
        sums = w @ ones
        pooled, positive = sums[first] + sums[second], d.take(pair_indices)
        hinges = np.maximum(positive + np.log(pooled), 0)
        value = hinges @ hinges / (2 * len(pair_indices))
        if not gradient:
            return value
        hinges /= len(pair_indices)
        pair_weights = hinges / pooled
        row_weights = -np.bincount(endpoints, np.concatenate([pair_weights, pair_weights]), n).astype(np.float32)
        np.divide(w, d, out=w)
        np.multiply(w, np.add(row_weights[:, None], row_weights, out=scratch), out=w)
        hinges /= positive
        w.put(pair_indices, hinges)
        w.put(transposed_indices, hinges)
        return value, (w @ ones)[:, None] * z - w @ z

    return evaluate_loss


def make_jax_call(
    z: Array, labels: Array, same_label: Array, normalize: bool, scale: float, gradient: bool
) -> Callable[[], Any]:
    """For classes of equal size. Positive pairs are gathered, so that XLA fuses all but the two matrix products."""
    positive_indices = np.argwhere(same_label ^ np.eye(len(z), dtype=bool))[:, 1].reshape(len(z), -1)
    pair_count = positive_indices.size // 2

    def evaluate_loss(z: Array, labels: Array, positive_indices: Array) -> Any:
        squares = jnp.square(z).sum(1)
        d = jnp.sqrt(jnp.maximum(squares[:, None] + squares - 2 * (z @ z.T), 1e-12))
        kernel = jnp.where(labels[:, None] == labels, 0, jnp.exp(1 - d))
        sums, offsets = kernel.sum(1), z[:, None] - z[positive_indices]
        pooled, positive = sums[:, None] + sums[positive_indices], jnp.sqrt(jnp.square(offsets).sum(2))
        hinges = jnp.maximum(positive + jnp.log(pooled), 0)
        value = jnp.square(hinges).sum() / (4 * pair_count)
        if not gradient:
            return value
        row_weights = (hinges / pooled).sum(1) / pair_count
        w = kernel / d * (row_weights[:, None] + row_weights)
        attraction = (offsets * (hinges / positive / pair_count)[:, :, None]).sum(1)
        return value, w @ z - w.sum(1)[:, None] * z + attraction

    def evaluate_scaled_loss(z: Array, labels: Array, positive_indices: Array) -> Any:
        factors = scale / jnp.linalg.norm(z, axis=1, keepdims=True) if normalize else scale
        rows = z * factors
        if not gradient:
            return evaluate_loss(rows, labels, positive_indices)
        value, g = evaluate_loss(rows, labels, positive_indices)
        if normalize:
            g -= rows * ((g * rows).sum(1, keepdims=True) / scale**2)
        return value, g * factors

    return compile_call(evaluate_scaled_loss if normalize or scale != 1 else evaluate_loss, z, labels, positive_indices)


def make_torch_loss(same_label: Tensor, form: str, normalize: bool, scale: float) -> Loss:
    first, second = same_label.triu(1).nonzero(as_tuple=True)
    not_positive = ~same_label | torch.eye(len(same_label), dtype=torch.bool)

    def compute_loss(z: Tensor) -> Tensor:
        z = torch.nn.functional.normalize(z) if normalize else z
        z = z if scale == 1 else z * scale
        d = torch.cdist(z, z)
        # A finite mask value avoids exp's slow path for infinities.
        negatives = (1 - d).masked_fill(same_label, -60.0)
        if form == "generalized":
            terms = d.masked_fill(not_positive, -60.0).logsumexp(1) + negatives.logsumexp(1)
            return terms[~not_positive.all(1)].relu().mean()
        if form == "hardmax":
            nearest = negatives.max(1).values
            pooled = torch.maximum(nearest[first], nearest[second])
        else:
            sums = negatives.logsumexp(1)
            pooled = torch.logaddexp(sums[first], sums[second])
        return (d[first, second] + pooled).relu().square().mean() / 2

    return compute_loss


def make_pml_loss(labels: Array, form: str, normalize: bool) -> Loss:
    """Return pytorch-metric-learning's loss."""
    loss_class = losses.GeneralizedLiftedStructureLoss if form == "generalized" else losses.LiftedStructureLoss
    module = loss_class(neg_margin=1, pos_margin=0, distance=distances.LpDistance(normalize_embeddings=normalize))
    targets = torch.from_numpy(labels)
    return lambda z: module(z, targets)


def make_autograd_call(compute_loss: Loss, rows: Array, gradient: bool) -> Callable[[], Any]:
    z = torch.tensor(rows, requires_grad=gradient)

    def evaluate_loss() -> Any:
        result = compute_loss(z)
        return (result, *torch.autograd.grad(result, z)) if gradient else result

    return evaluate_loss


def compute_errors(actual: Array, expected: Array) -> QualityMetrics:
    metrics = {"loss": abs(actual[0] - expected[0]) / max(1, expected[0])}
    if len(expected) > 1:
        metrics["gradient"] = np.linalg.norm(actual[1:] - expected[1:]) / np.linalg.norm(expected[1:])
    return metrics


def prepare_lifted(z: str, labels: str, form: str, normalize: bool, scale: float, gradient: bool) -> Comparison:
    rows, classes = np.load(z), np.loadtxt(labels, int)
    same_label = classes[:, None] == classes
    compute_loss = make_torch_loss(torch.from_numpy(same_label), form, normalize, scale)
    peers: Peers = {"PyTorch": make_autograd_call(compute_loss, rows, gradient)}
    if form == "smooth" and not normalize and scale == 1:
        peers["NumPy by hand"] = make_numpy_call(rows, same_label, gradient)
    class_sizes = same_label.sum(1)
    if form == "smooth" and class_sizes.min() == class_sizes.max() <= MAX_JAX_CLASS_SIZE:
        peers["JAX by hand"] = make_jax_call(rows, classes, same_label, normalize, scale, gradient)
    pml_supported = (
        form == "generalized" or form == "smooth" and float(same_label.sum()) * same_label.size < MAX_PAIR_MATRIX_SIZE
    )
    if pml_supported and scale == 1:
        peers["pytorch-metric-learning"] = make_autograd_call(make_pml_loss(classes, form, normalize), rows, gradient)
    expected = flatten_output(make_autograd_call(compute_loss, rows.astype(np.float64), gradient)())
    return Comparison(peers, lambda actual: compute_errors(actual, expected))


def prepare_agreement(z: str, labels: str, form: str, normalize: bool, scale: float, gradient: bool) -> Comparison:
    assert scale == 1, f"scale is {scale}, but pytorch-metric-learning's loss supports only 1"
    compute_loss = make_pml_loss(np.loadtxt(labels, int), form, normalize)
    expected = flatten_output(make_autograd_call(compute_loss, np.load(z).astype(np.float64), gradient)())
    return Comparison({}, lambda actual: compute_errors(actual, expected))
