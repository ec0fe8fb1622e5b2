"""Sequence taggers."""

from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from comparison import Array, Comparison
from logistic import extract_spans, read_chunks

Sentences = list[tuple[Any, list[str]]]


def new_trainer(sentences: Sentences, algorithm: str, epochs: int) -> Any:
    trainer = pycrfsuite.Trainer(algorithm, {"max_iterations": epochs}, verbose=False)
    for items, tags in sentences:
        trainer.append(items, tags)
    return trainer


def open_tagger(model: str) -> Any:
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    return tagger


def prepare_chunker_training(train: str, test: str, model: str) -> Comparison:
    """Features are converted to C++ strings before timing starts, as in every comparison in this module."""
    trainer = new_trainer(read_chunks(train), "pa", 20)

    def score_model() -> Array:
        tagger = open_tagger(model)
        pairs = [(extract_spans(tagger.tag(items)), extract_spans(tags)) for items, tags in read_chunks(test)]
        f1 = 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
        return np.array([f1, Path(model).stat().st_size / 1e6])

    def fit_model() -> Any:
        trainer.train(model)
        return score_model

    return Comparison({"CRFsuite": fit_model}, lambda actual: {"span_f1": actual[0], "MB": actual[1]})


def ensure_chunker(train: str, model: str) -> None:
    if not Path(model).exists():
        new_trainer(read_chunks(train), "pa", 20).train(model)


def prepare_chunker_loading(train: str, test: str, model: str) -> Comparison:
    ensure_chunker(train, model)
    items, _ = read_chunks(test)[0]

    def load_tagger() -> None:
        open_tagger(model).tag(items)

    return Comparison({"CRFsuite": load_tagger}, lambda _: {})


def prepare_chunking(train: str, test: str, model: str, tags: list[str]) -> Comparison:
    ensure_chunker(train, model)
    tagger, sentences = open_tagger(model), read_chunks(test)
    expected = [tags.index(tag) if tag in tags else -1 for _, labels in sentences for tag in labels]

    def tag_sentences() -> Any:
        predicted = [tagger.tag(items) for items, _ in sentences]
        return lambda: np.array([tags.index(tag) for labels in predicted for tag in labels])

    return Comparison({"CRFsuite": tag_sentences}, lambda actual: {"accuracy": np.mean(actual == expected)})


def read_crfsuite(path: str) -> Sentences:
    blocks = [
        [line.split("\t") for line in block.split("\n")] for block in Path(path).read_text().strip().split("\n\n")
    ]
    return [(pycrfsuite.ItemSequence([line[1:] for line in lines]), [line[0] for line in lines]) for lines in blocks]


def prepare_tagger_training(train: str, test: str, model: str, algorithm: str, epochs: int) -> Comparison:
    trainer = new_trainer(read_crfsuite(train), algorithm, epochs)

    def score_model() -> Array:
        tagger = open_tagger(model)
        return np.mean(
            [a == b for items, tags in read_crfsuite(test) for a, b in zip(tagger.tag(items), tags, strict=True)]
        )

    def fit_model() -> Any:
        trainer.train(model)
        return score_model

    return Comparison({f"CRFsuite {algorithm}": fit_model}, lambda actual: {"accuracy": actual[0]})
