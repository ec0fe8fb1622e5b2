"""A LinearSVC for each label."""

from typing import Any

import numpy as np
from comparison import Array, Comparison, QualityMetrics
from sklearn.datasets import load_svmlight_files
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC


def prepare_multilabel(train: str, test: str, c: float) -> Comparison:
    """Only the fit is timed. The output is the test rows' labels, as 0s and 1s."""
    x, label_sets, test_x, test_label_sets = load_svmlight_files([train, test], multilabel=True)
    for rows in (x, test_x):
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    binarizer = MultiLabelBinarizer().fit(label_sets)
    y, expected = binarizer.transform(label_sets), binarizer.transform(test_label_sets)

    def fit_model() -> Any:
        model = OneVsRestClassifier(LinearSVC(C=c, random_state=0)).fit(x, y)
        return lambda: model.predict(test_x)

    def evaluate_output(flat: Array) -> QualityMetrics:
        actual = flat.reshape(expected.shape)
        return {
            "example F1": np.mean(2 * (actual * expected).sum(1) / (actual + expected).sum(1)),
            "subset accuracy": np.mean((actual == expected).all(1)),
        }

    return Comparison({"a LinearSVC a label": fit_model}, evaluate_output)
