"""treecompile against the fastest peer, for each model and each way of calling it.

benchmarks/run inference [--quick] [--only MODEL ...] [--chart FILE.svg]
"""

import argparse
import os
import tempfile
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
from chart import draw_chart
from from_c import our_loop, peer_loops
from models import N_ROWS, QUICK, RECIPES, Case, case
from peers import Peer, cpu_seconds, peers
from timing import seconds_per_call

import treecompile as tc

BATCH_SIZES = (N_ROWS, 256, 16, 1)
US = "treecompile"
US_ON_AVX2 = "treecompile, AVX2"
_DISTINCT_ROWS = 4096  # more than a branch predictor can learn


@dataclass(frozen=True)
class Ratio:
    ours: float
    theirs: float
    peer: str

    @staticmethod
    def of(figures: dict[str, float], us: str = US) -> "Ratio":
        """Against the best of the figures that are not ours."""
        peer = min(figures.keys() - {US, US_ON_AVX2}, key=figures.__getitem__)
        return Ratio(figures[us], figures[peer], peer)

    @property
    def times(self) -> float:
        return self.theirs / self.ours


def last_output(answers: Any, n_rows: int) -> np.ndarray:
    """Peers give one or both probabilities of two classes, and ONNX may give dicts."""
    if isinstance(answers[0], dict):
        answers = [list(row.values()) for row in answers]
    return np.reshape(answers, (n_rows, -1))[:, -1]


def check_answers(case: Case, ours: np.ndarray, rivals: list[Peer]) -> None:
    """We must match the model's own library, which comes first. Other peers are only reported."""
    for peer in rivals:
        theirs = last_output(peer.predict(peer.prepare(case.rows[: len(ours)])), len(ours))
        wrong = np.abs(ours - theirs) > 1e-4 * max(1, np.abs(ours).mean())
        if wrong.any():
            print(f"  {peer.name} differs on {wrong.mean():.2%} of the rows")
            if peer is rivals[0]:
                raise SystemExit("treecompile does not match the model's own library.")


def build(model: tc.Model, vector_bits: int = 512) -> tuple[Any, float, int]:
    """The compiled model, the processor seconds to build it, and the size of its library."""
    compiler = f"{os.environ.get('CC', 'cc')} -DTREECOMPILE_VECTOR_BITS={vector_bits}"
    with tempfile.TemporaryDirectory() as empty_cache:
        start = cpu_seconds()
        with patch.dict(os.environ, TREECOMPILE_CACHE=empty_cache, CC=compiler):
            fast = tc.compile(model)
        seconds = cpu_seconds() - start
        return fast, seconds, sum(path.stat().st_size for path in Path(empty_cache).iterdir())


def without_byte_shuffles(case: Case, model: tc.Model) -> dict[str, Ratio]:
    """One row a call from C with narrower instructions, against our own time with AVX2."""
    rows = case.rows[:_DISTINCT_ROWS].astype(np.float64)
    loops = {str(bits): (our_loop(case, model, bits), [rows]) for bits in (256, 128, 64)}
    seconds = {bits: total / len(rows) for bits, total in seconds_per_call(loops).items()}
    return {
        f"1 from C, {bits} bits": Ratio(seconds[bits], seconds["256"], US_ON_AVX2)
        for bits in ("128", "64")
    }


def measure(case: Case, quick: bool) -> tuple[dict[str, Ratio], dict[str, Ratio]]:
    """The ratios with the machine's widest instructions, and those with at most AVX2."""
    start = cpu_seconds()
    model = tc.load(case.estimator)
    load_seconds = cpu_seconds() - start
    fast, build_seconds, size = build(model)
    method = "predict_proba" if case.is_classifier else "predict"
    predict, on_avx2 = getattr(fast, method), getattr(build(model, 256)[0], method)
    rivals = list(peers(case, quick))
    sample = case.rows[:_DISTINCT_ROWS]
    expected = last_output(predict(sample), len(sample))
    check_answers(case, expected, rivals)

    ratios, narrow = {}, {}
    for n_rows in BATCH_SIZES:
        starts = range(0, min(N_ROWS, max(_DISTINCT_ROWS, 64 * n_rows)), n_rows)
        batches = [case.rows[first : first + n_rows] for first in starts]
        # A Pool for each small batch would be made outside the timing, which no caller can do.
        fair = [peer for peer in rivals if n_rows == N_ROWS or "Pool" not in peer.name]
        calls = {peer.name: (peer.predict, list(map(peer.prepare, batches))) for peer in fair}
        own = [batch[0] for batch in batches] if n_rows == 1 else batches
        seconds = seconds_per_call({US: (predict, own), US_ON_AVX2: (on_avx2, own), **calls})
        for us, columns in ((US, ratios), (US_ON_AVX2, narrow)):
            columns[f"{n_rows:,}"] = Ratio.of(seconds, us)
            if n_rows == N_ROWS:
                columns["own library"] = Ratio(seconds[us], seconds[rivals[0].name], rivals[0].name)
            if n_rows == N_ROWS and (lignums := [name for name in seconds if "lignum" in name]):
                columns["lignum"] = Ratio.of({name: seconds[name] for name in [us, *lignums]}, us)
    narrow |= without_byte_shuffles(case, model)

    records = [dict(zip(model.feature_names, row, strict=True)) for row in sample.tolist()]
    ratios["dict"] = Ratio.of(
        seconds_per_call({US: (predict, records), "our array": (predict, sample)})
    )
    threads = {
        US: (partial(predict, n_jobs=2), [case.rows]),
        "our one thread": (predict, [case.rows]),
    }
    ratios["2 threads"] = Ratio.of(seconds_per_call(threads))

    if not quick and (loops := peer_loops(case, rivals)):
        loops[US], doubles = our_loop(case, model), sample.astype(np.float64)
        for name, loop in loops.items():
            if not np.isclose(loop(doubles), expected.sum(), rtol=1e-3):
                print(f"  {name} differs when called from C")
        seconds = seconds_per_call({name: (loop, [doubles]) for name, loop in loops.items()})
        ratios["1 from C"] = Ratio.of({name: s / len(doubles) for name, s in seconds.items()})
    if built := [(peer.name, peer.build_seconds, peer.binary) for peer in rivals if peer.binary]:
        times = {name: seconds for name, seconds, _ in built}
        ratios["build"] = Ratio.of({US: load_seconds + build_seconds, **times})
        ratios["size"] = Ratio.of({US: size, **{name: b.stat().st_size for name, _, b in built}})
    print(f"  {len(model.forest.splits):,} splits")
    for column, ratio in (ratios | {f"AVX2: {name}": r for name, r in narrow.items()}).items():
        figures = f"{ratio.ours:.3g} against {ratio.theirs:.3g}, {ratio.peer}"
        print(f"  {column:>24} {ratio.times:6.2f}x  {figures}")
    return ratios, narrow


def print_table(title: str, results: dict[str, dict[str, Ratio]]) -> None:
    columns = list(max(results.values(), key=len))
    print(f"\n{title}")
    print(f"\n| Model | ns a row | Fastest peer | {' | '.join(columns)} |")
    print("|---" * (len(columns) + 3) + "|")
    groups = defaultdict(list)
    for name, ratios in results.items():
        cells = [f"{ratios[column].times:.1f}" if column in ratios else "" for column in columns]
        batch = ratios[columns[0]]
        print(f"| {name} | {batch.ours / N_ROWS * 1e9:,.0f} | {batch.peer} | {' | '.join(cells)} |")
        groups[RECIPES[name].group].append(ratios)
    for group, members in {**groups, "all": list(results.values())}.items():
        each = [[ratios[c].times for ratios in members if c in ratios] for c in columns]
        cells = [
            f"{geometric_mean(times):.1f} ({min(times):.1f})" if times else "" for times in each
        ]
        print(f"| **{group}**: geometric mean (lowest) | | | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer models, and no slow builds")
    parser.add_argument("--only", nargs="+", choices=RECIPES, metavar="MODEL")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results, narrow = {}, {}
    for name in options.only or (QUICK if options.quick else RECIPES):
        print(name, flush=True)
        results[name], narrow[name] = measure(case(name), options.quick)
    print_table("With the widest instructions of this machine", results)
    print_table("With treecompile kept to AVX2, and the peers as before", narrow)
    if options.chart:
        batches = {name: ratios[f"{N_ROWS:,}"] for name, ratios in results.items()}
        draw_chart({name: (r.times, r.peer) for name, r in batches.items()}, options.chart)


if __name__ == "__main__":
    main()
