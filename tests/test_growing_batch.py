"""A training set is gathered in place, and equals its batches joined."""

import tracemalloc

import numpy as np

from atmsim.api import Context, Questions
from atmsim.evaluation.growing_batch import GrowingBatch
from atmsim.geometry import LocalFrame, Zone

CONTEXTS = [Context(LocalFrame(latitude, 8.5), (60,), Zone(9260, 300)) for latitude in (47.5, 12)]


def random_batch(generator, size, steps=3):
    columns = {
        "time_s": generator.random(size),
        "callsign": np.array([f"TST{each}" for each in generator.integers(99, size=size)], object),
    }
    history = {"x_m": np.asfortranarray(generator.random((size, steps)))}
    return Questions(CONTEXTS[generator.integers(2)], columns, history), generator.random(size)


def test_it_equals_the_same_batches_joined_and_thinned():
    generator = np.random.default_rng(1)
    growing = GrowingBatch()
    expected, expected_labels = random_batch(generator, 0)
    for step in range(40):
        questions, labels = random_batch(generator, generator.integers(9))
        growing.append(questions, labels)
        expected = Questions.join([expected, questions])
        expected_labels = np.append(expected_labels, labels)
        if step % 9 == 4:
            rows = np.flatnonzero(generator.random(len(growing)) < 0.75)
            growing.keep_only(rows)
            expected = expected.take(rows)
            expected_labels = expected_labels[rows]

    questions, labels = growing.as_batch()
    assert len(questions) > 50
    assert labels.tolist() == expected_labels.tolist()
    assert questions["callsign"].tolist() == expected["callsign"].tolist()
    assert questions.history["x_m"].tolist() == expected.history["x_m"].tolist()
    assert questions.own_contexts.tolist() == expected.own_contexts.tolist()


def test_it_never_holds_two_copies():
    generator = np.random.default_rng(2)
    growing = GrowingBatch()
    tracemalloc.start()
    for _ in range(50):
        growing.append(*random_batch(generator, 20, steps=1000))
    questions, _ = growing.as_batch()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1.2 * questions.history["x_m"].nbytes
