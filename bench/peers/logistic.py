"""Logistic regression and conditional random fields."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from comparison import Array, Comparison, Peers, QualityMetrics
from models import read_liblinear
from scipy.special import logsumexp
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression


def prepare_regression(data: list[str], c: float, solver: str, tol: float) -> Comparison:
    """Multinomial, no bias, on float32 rows, dense or sparse as is faster. The output has one weight row per class."""
    x, y = load_svmlight_file(data[0], dtype=np.float32) if len(data) == 1 else (np.load(data[0]), np.loadtxt(data[1]))
    if len(data) == 1 and x.nnz > x.shape[0] * x.shape[1] / 10:
        x = x.toarray()
    is_label = y[:, None] == np.unique(y)
    model = LogisticRegression(C=c, tol=tol, solver=solver, fit_intercept=False, max_iter=10_000)

    def evaluate_output(actual: Array) -> QualityMetrics:
        weights = actual.reshape(-1, x.shape[1])
        scores = x @ weights.T
        return {"primal": np.square(weights).sum() / 2 + c * (logsumexp(scores, 1) - scores[is_label]).sum()}

    return Comparison({f"scikit-learn {solver}": lambda: model.fit(x, y).coef_}, evaluate_output)


def prepare_one_vs_rest(train: str, test: str, c: float, model: str) -> Comparison:
    """LIBLINEAR's primal and dual solvers, at their default tolerances. Their objective differs from hinge's."""
    x, y = load_svmlight_file(test)

    def make_call(solver: str) -> Callable[[], Any]:
        def run_liblinear() -> Any:
            path = model + solver
            subprocess.run(["liblinear-train", "-q", "-s", solver, "-c", str(c), train, path], check=True)
            return lambda: compute_accuracy(read_liblinear(path))

        return run_liblinear

    def compute_accuracy(table: Array) -> float:
        width = min(x.shape[1], table.shape[1] - 1)
        return float(np.mean(table[(x[:, :width] @ table[:, 1 : 1 + width].T).argmax(1), 0] == y))

    peers: Peers = {f"liblinear-train -s {solver}": make_call(solver) for solver in "07"}
    return Comparison(peers, lambda actual: {"accuracy": actual[0]})


# Feature templates: the column (0 for words, 1 for parts of speech) and the token offsets that each feature joins.
WINDOWS = [
    (column, range(first, first + width))
    for column, widths in enumerate([(1,), (1, 2, 3)])
    for width in widths
    for first in range(-2, 4 - width)
] + [(0, range(-1, 1)), (0, range(2))]


def read_chunks(path: str) -> list[tuple[Any, list[str]]]:
    """Return each sentence's standard chunking features, as C++ strings, and its tags."""
    sentences = []
    for block in Path(path).read_text().strip().split("\n\n"):
        rows = [line.split() for line in block.splitlines()]
        features = [
            [
                f"{k}=" + "|".join(rows[t + offset][column] for offset in window)
                for k, (column, window) in enumerate(WINDOWS)
                if t + window[0] >= 0 and t + window[-1] < len(rows)
            ]
            for t in range(len(rows))
        ]
        features[0].append("first")
        features[-1].append("last")
        sentences.append((pycrfsuite.ItemSequence(features), [row[-1] for row in rows]))
    return sentences


def extract_spans(tags: list[str]) -> set[tuple[int, int, str]]:
    """Return the (start, end, type) of each span in a sequence of BIO tags."""
    spans: list[tuple[int, int, str]] = []
    for t, tag in enumerate(tags):
        if tag[0] == "I" and spans and spans[-1][1:] == (t, tag[2:]):
            spans[-1] = (spans[-1][0], t + 1, tag[2:])
        elif tag != "O":
            spans.append((t, t + 1, tag[2:]))
    return set(spans)


def prepare_crf(train: str, test: str, model: str) -> Comparison:
    """CRFsuite's L-BFGS with its defaults, from precomputed features. The metrics are those of `hinge eval`."""
    trainer = pycrfsuite.Trainer("lbfgs", verbose=False)
    for items, tags in read_chunks(train):
        trainer.append(items, tags)

    def score_model() -> Array:
        tagger = pycrfsuite.Tagger()
        tagger.open(model)
        names, losses, calibration_gaps = tagger.labels(), [], np.zeros(10)
        match_count = span_count = token_count = 0
        for items, tags in read_chunks(test):
            predicted_spans, expected_spans = extract_spans(tagger.tag(items)), extract_spans(tags)
            match_count += len(predicted_spans & expected_spans)
            span_count += len(predicted_spans) + len(expected_spans)
            token_count += len(tags)
            for t, tag in enumerate(tags):
                probabilities = {name: tagger.marginal(name, t) for name in names}
                max_probability = max(probabilities.values())
                is_correct = probabilities.get(tag) == max_probability
                calibration_gaps[min(int(10 * max_probability), 9)] += max_probability - is_correct
                if tag in probabilities:
                    losses.append(-np.log(max(probabilities[tag], 1e-15)))
        return np.array([2 * match_count / span_count, np.mean(losses), np.abs(calibration_gaps).sum() / token_count])

    def fit_model() -> Any:
        trainer.train(model)
        return score_model

    return Comparison(
        {"CRFsuite L-BFGS": fit_model},
        lambda actual: dict(zip(["span_f1", "log_loss", "calibration_error"], actual, strict=True)),
    )
