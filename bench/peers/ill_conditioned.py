"""Compare hinge's default classifier with a tuned LinearSVC, on seeded tables with ill-conditioned columns.

Prints one line per table, and a summary. The peer's scaling (none or standard) and C are selected twice:
by three-fold cross-validation, and on the test rows, which gives an upper bound that no user can reach.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

Column: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int64]
TEST_ROWS = 4000


def list_distortions(rng: np.random.Generator, row_count: int) -> list[Callable[[Column], Column]]:
    """Return transformations that turn a unit-variance column into the kinds of column found in real tables."""

    def replace_fraction(x: Column, fraction: float, value: float) -> Column:
        return np.where(rng.random(len(x)) < fraction, value, x)

    return [
        lambda x: x,
        lambda x: x * 10 ** rng.uniform(-4, 5),
        lambda x: x * 0.02 + 3,
        lambda x: x * 1e6 + 1.7e9,
        lambda x: np.exp(x * rng.uniform(0.5, 2)),
        lambda x: replace_fraction(x, 2 / row_count, 999),
        lambda x: replace_fraction(x, 0.03, -9999),
        lambda x: (x > rng.uniform(0, 2)).astype(float),
        lambda x: rng.poisson(np.exp(x - 1)).astype(float),
    ]


def generate_table(seed: int) -> tuple[Column, Labels, int]:
    """Return the features, the labels and the number of training rows. TEST_ROWS test rows follow those."""
    rng = np.random.default_rng(seed)
    row_count = (60, 200, 1000, 5000)[seed % 4]
    column_count = rng.choice([2, 5, 12, 30])
    class_count = rng.choice([2, 2, 3, 5])
    labels = rng.choice(class_count, row_count + TEST_ROWS, p=rng.dirichlet(np.full(class_count, 6)))
    informative = (rng.random(column_count) < 0.5) | (np.arange(column_count) == 0)
    means = (
        rng.normal(size=(class_count, column_count)) * informative * rng.uniform(1.5, 3) / np.sqrt(informative.sum())
    )
    x = (
        means[labels]
        + rng.normal(size=(len(labels), column_count))
        + rng.uniform(0, 1) * rng.normal(size=(len(labels), 1))
    )
    distortions = list_distortions(rng, row_count)
    selected = rng.choice(len(distortions), 3)
    columns = [distortions[rng.choice(selected)](column) for column in x.T]
    return np.column_stack(columns).astype(np.float32), labels, row_count


def score_linear_svc(x: Column, labels: Labels, row_count: int) -> tuple[float, float]:
    """Return the test accuracy of the setting that cross-validation selects, and the maximum test accuracy."""
    results = []
    for c in 10.0 ** np.arange(-3, 3):
        for model in (make_pipeline(StandardScaler(), LinearSVC(C=c, dual=False)), LinearSVC(C=c, dual=False)):
            validation_score = cross_val_score(model, x[:row_count], labels[:row_count], cv=3).mean()
            test_score = model.fit(x[:row_count], labels[:row_count]).score(x[row_count:], labels[row_count:])
            results.append((validation_score, test_score))
    return max(results, key=lambda result: result[0])[1], max(test_score for _, test_score in results)


def score_hinge(command: str, x: Column, labels: Labels, row_count: int) -> float:
    with tempfile.TemporaryDirectory() as directory:

        def run_hinge(row_range: slice, *arguments: str) -> dict[str, float]:
            np.save(f"{directory}/x.npy", x[row_range])
            np.savetxt(f"{directory}/y.txt", labels[row_range], "%d")
            command_line = [str(Path(command).resolve()), *arguments, "x.npy", "y.txt", "--json"]
            return dict(json.loads(subprocess.run(command_line, cwd=directory, check=True, capture_output=True).stdout))

        run_hinge(slice(row_count), "train", "multiclass", "-o", "model")
        return run_hinge(slice(row_count, None), "eval", "model")["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hinge", help="path of the hinge executable")
    parser.add_argument("--seeds", type=int, nargs=2, default=[1000, 1060], metavar=("FROM", "TO"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # LinearSVC seldom converges on raw columns
    scores = []
    print("seed rows hinge validated best")
    for seed in range(*options.seeds):
        x, labels, row_count = generate_table(seed)
        scores.append((score_hinge(options.hinge, x, labels, row_count), *score_linear_svc(x, labels, row_count)))
        print(seed, row_count, *(f"{score:.4f}" for score in scores[-1]))
    score_table = np.array(scores)
    for name, peer_scores in (("validated", score_table[:, 1]), ("best on the test rows", score_table[:, 2])):
        difference = score_table[:, 0] - peer_scores
        print(
            f"LinearSVC, {name}: {peer_scores.mean():.4f} against {score_table[:, 0].mean():.4f}; "
            f"within a point on {(difference >= -0.01).sum()} of {len(difference)}; worst {difference.min():+.4f}"
        )


if __name__ == "__main__":
    main()
