"""Train a projection of Fashion-MNIST with the lifted structured loss in PyTorch, on one thread.

Prints one JSON line. Only the training steps are timed: reading, sampling, warming up and scoring are not.
"""

import argparse
import gzip
import json
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

DIM, BATCH, MARGIN = 64, 128, 1.0


def read_idx(path: Path, header_bytes: int) -> Tensor:
    return torch.from_numpy(np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes).copy())


def read_split(directory: Path, split: str) -> tuple[Tensor, Tensor]:
    labels = read_idx(directory / f"{split}-labels-idx1-ubyte.gz", 8).long()
    pixels = read_idx(directory / f"{split}-images-idx3-ubyte.gz", 16)
    return pixels.reshape(len(labels), -1).float() / 255, labels


def compute_lifted_loss(z: Tensor, labels: Tensor) -> Tensor:
    """Use one log-sum-exp per row, which is much cheaper than pytorch-metric-learning's pairs-by-pairs matrix."""
    distances = torch.cdist(z, z)
    same_label = labels[:, None] == labels[None, :]
    # A finite mask value avoids exp's slow path for infinities.
    negatives = (MARGIN - distances).masked_fill(same_label, -80.0).logsumexp(1)
    i, j = same_label.triu(1).nonzero(as_tuple=True)
    return (distances[i, j] + torch.logaddexp(negatives[i], negatives[j])).relu().square().mean() / 2


def new_head(cols: int, hidden: int) -> nn.Module:
    if hidden == 0:
        return nn.Linear(cols, DIM)
    return nn.Sequential(nn.Linear(cols, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, DIM))


def train_head(head: nn.Module, x: Tensor, labels: Tensor, batches: list[Tensor]) -> None:
    optimizer = torch.optim.Adam(head.parameters(), lr=1e-3, fused=True)
    for rows in batches:
        optimizer.zero_grad()
        compute_lifted_loss(head(x.index_select(0, rows)), labels[rows]).backward()
        optimizer.step()


def score_retrieval(z: Tensor, labels: Tensor) -> dict[str, float]:
    from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator

    names = {"recall_at_1": "precision_at_1", "r_precision": "r_precision", "map_at_r": "mean_average_precision_at_r"}
    calculator = AccuracyCalculator(include=tuple(names.values()), k="max_bin_count")
    scores = calculator.get_accuracy(z, labels)
    return {key: scores[peer_key] for key, peer_key in names.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hidden", type=int, default=0, help="units in the hidden layer; 0 for a linear head")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--score", action="store_true", help="also score the test set against itself")
    args = parser.parse_args()

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    x, labels = read_split(args.data, "train")
    batches = [rows for _ in range(args.epochs) for rows in torch.randperm(len(x)).split(BATCH)]
    train_head(new_head(x.shape[1], args.hidden), x, labels, batches[:10])

    head = new_head(x.shape[1], args.hidden)
    started = time.perf_counter()
    train_head(head, x, labels, batches)
    result = {"seconds": time.perf_counter() - started, "steps": len(batches)}
    if args.score:
        x, labels = read_split(args.data, "t10k")
        with torch.no_grad():
            result |= score_retrieval(head(x), labels)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
