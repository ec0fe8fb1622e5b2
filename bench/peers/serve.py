"""Serve the Go harness: one JSON request per line on standard input, and one JSON reply per line on standard output."""

import json
import math
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import chain
import distances
import exponentials
import logistic
import loss
import models
import multilabel
import numpy as np
import reductions
import search
import torch
from comparison import Comparison, QualityMetrics, flatten_output

KINDS: dict[str, Callable[..., Comparison]] = {
    "lifted": loss.prepare_lifted,
    "agreement": loss.prepare_agreement,
    "distances": distances.prepare_distances,
    "logsumexp": exponentials.prepare_logsumexp,
    "softmax": exponentials.prepare_softmax,
    "softmin": reductions.prepare_softmin,
    "argmin": reductions.prepare_argmin,
    "kmeans": reductions.prepare_kmeans,
    "search": search.prepare_search,
    "index": search.prepare_index_build,
    "within": search.prepare_radius_search,
    "rerank": search.prepare_rerank,
    "retrieval": search.prepare_retrieval,
    "multiclass": models.prepare_multiclass,
    "regression": logistic.prepare_regression,
    "one_vs_rest": logistic.prepare_one_vs_rest,
    "crf": logistic.prepare_crf,
    "multilabel": multilabel.prepare_multilabel,
    "classify": models.prepare_prediction,
    "project": models.prepare_projection,
    "chunker_training": chain.prepare_chunker_training,
    "chunker_loading": chain.prepare_chunker_loading,
    "chunking": chain.prepare_chunking,
    "tagger_training": chain.prepare_tagger_training,
}
MIN_SAMPLE_SECONDS, LONG_CALL_SECONDS = 20e-6, 0.3  # as in timing.go


def wait_for_idle_threads() -> None:
    """Thread pools busy-wait after their work, which would take a core from the next implementation."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


class Server:
    """A request names one of these methods and its keyword arguments; see callPython in python.go."""

    def __init__(self) -> None:
        self.comparison = Comparison({}, lambda _: {})
        self.outputs: dict[str, Any] = {}

    def prepare_comparison(self, kind: str, args: dict[str, Any]) -> list[str]:
        self.outputs.clear()
        self.comparison = KINDS[kind](**args)
        return list(self.comparison.peers)

    def time_peer(self, peer: str, budget: float) -> float:
        """Return the minimum seconds per call, sampling for budget seconds as measureMinSeconds in timing.go does."""
        call = self.comparison.peers[peer]
        calls_per_sample, min_seconds = 1, math.inf
        deadline = time.perf_counter() + budget
        while True:
            repeats = range(calls_per_sample)
            start = time.perf_counter()
            for _ in repeats:
                output = call()
            end = time.perf_counter()
            is_warm = min_seconds < math.inf
            min_seconds = min(min_seconds, (end - start) / calls_per_sample)
            if end >= deadline and (is_warm or end - start > LONG_CALL_SECONDS):
                self.outputs[peer] = output
                return min_seconds
            if end - start < MIN_SAMPLE_SECONDS:
                calls_per_sample *= 2

    def evaluate_peer(self, peer: str) -> QualityMetrics:
        output = self.outputs[peer]
        return {} if output is None else self.evaluate_output(flatten_output(output))

    def evaluate_file(self, path: str) -> QualityMetrics:
        return self.evaluate_output(np.fromfile(path, "<f8"))

    def evaluate_output(self, output: Any) -> QualityMetrics:
        """JSON has no NaN or infinity, so both become the largest float."""
        metrics = self.comparison.evaluate_output(output)
        return {name: float(value) if math.isfinite(value) else sys.float_info.max for name, value in metrics.items()}


def main() -> None:
    torch.set_flush_denormal(True)
    server = Server()
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"value": getattr(server, request.pop("method"))(**request)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        wait_for_idle_threads()
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
