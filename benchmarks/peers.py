"""Other ways to run each model, each at its best settings and on one thread."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import catboost
import daal4py
import lignum
import lleaves
import numpy as np
import onnxruntime
import tl2cgen
import treelite
from models import Case
from onnx_files import onnx_file


@dataclass(frozen=True)
class Peer:
    name: str
    predict: Callable[[Any], Any]  # probabilities, or values
    prepare: Callable[[np.ndarray], Any] = np.asarray  # outside the timing
    binary: Path | None = None  # for compilers
    build_seconds: float | None = None


def peers(case: Case, quick: bool = False) -> Iterator[Peer]:
    """With `quick`, lleaves and tl2cgen are left out, since each build takes up to minutes."""
    library = case.recipe.library
    makers: list[Callable[[Case], Iterator[Peer]]] = [_own_library, _onedal, _onnx_runtime]
    if library != "forest":
        makers.append(_lignum)
    if library == "lightgbm" and not quick:
        makers.append(_lleaves)
    # An unlimited forest takes tl2cgen hours to build.
    if case.recipe.group == "boosted and limited" and not quick:
        makers.append(_tl2cgen)
    for make in makers:
        try:
            yield from make(case)
        except Exception as error:  # each peer refuses in its own way
            print(f"  {make.__name__[1:]} cannot run {case.name}: {str(error)[:100]!r}")


def cpu_seconds() -> float:
    """Of this process and of the compilers that it has run."""
    return sum(os.times()[:4])


def _built(binary: Path, build: Callable[[], object]) -> float:
    """Builds take minutes, so each is cached with the time that it took."""
    record = binary.with_suffix(".json")
    if not record.exists():
        binary.unlink(missing_ok=True)
        start = cpu_seconds()
        build()
        record.write_text(json.dumps(cpu_seconds() - start))
    return json.loads(record.read_text())


def _own_library(case: Case) -> Iterator[Peer]:
    estimator, library = case.estimator, case.recipe.library
    method = estimator.predict_proba if case.is_classifier else estimator.predict
    if library == "lightgbm":
        yield Peer("LightGBM", partial(estimator.booster_.predict, num_threads=1))
    elif library == "xgboost":
        booster = estimator.get_booster()
        booster.set_param("nthread", 1)
        yield Peer("XGBoost", partial(booster.inplace_predict, validate_features=False))
    elif library == "catboost":
        yield Peer("CatBoost", partial(method, thread_count=1), np.asfortranarray)
        yield Peer("CatBoost, ready Pool", partial(method, thread_count=1), catboost.Pool)
    else:
        yield Peer("scikit-learn", method)


def _treelite_model(case: Case) -> Any:
    if case.recipe.library == "lightgbm":
        return treelite.frontend.from_lightgbm(case.estimator.booster_)
    if case.recipe.library == "xgboost":
        return treelite.frontend.from_xgboost(case.estimator.get_booster())
    return treelite.sklearn.import_model(case.estimator)


def _onedal(case: Case) -> Iterator[Peer]:
    daal4py.daalinit(1)
    is_forest = case.recipe.library == "forest"
    model = daal4py.mb.convert_model(_treelite_model(case) if is_forest else case.estimator)
    method = model.predict_proba if case.is_classifier else model.predict
    yield Peer("oneDAL", method, partial(np.asarray, dtype=np.float32))


def _onnx_runtime(case: Case) -> Iterator[Peer]:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.log_severity_level = 3
    session = onnxruntime.InferenceSession(onnx_file(case), settings)
    name, wanted = session.get_inputs()[0].name, [session.get_outputs()[-1].name]
    as_float32 = partial(np.asarray, dtype=np.float32)
    yield Peer("ONNX Runtime", lambda rows: session.run(wanted, {name: rows})[0], as_float32)


def _lignum(case: Case) -> Iterator[Peer]:
    """Its interpreter and, but for CatBoost, its compiled trees."""
    library = case.recipe.library
    saved = case.folder / {"lightgbm": "model.txt", "xgboost": "model.json"}.get(
        library, "model.cbm"
    )
    (case.estimator.booster_ if library == "lightgbm" else case.estimator).save_model(str(saved))
    as_float64 = partial(np.asarray, dtype=np.float64)
    yield Peer("lignum", partial(lignum.load(str(saved)).predict, n_jobs=1), as_float64)
    if library == "catboost":
        return
    binary = case.folder / "lignum.so"

    def build() -> None:
        with tempfile.TemporaryDirectory() as empty_cache:
            lignum.load(str(saved)).compile(work_dir=empty_cache, jobs=1, library=binary)

    seconds = _built(binary, build)
    predict = partial(lignum.load(str(saved), compiled=binary).predict, n_jobs=1)
    yield Peer("lignum, compiled", predict, as_float64, binary, seconds)


def _lleaves(case: Case) -> Iterator[Peer]:
    text, binary = case.folder / "model.txt", case.folder / "lleaves.o"
    case.estimator.booster_.save_model(text)
    seconds = _built(binary, lambda: lleaves.Model(str(text)).compile(cache=str(binary)))
    model = lleaves.Model(str(text))
    model.compile(cache=str(binary))
    yield Peer("lleaves", partial(model.predict, n_jobs=1), np.asarray, binary, seconds)


def _tl2cgen(case: Case) -> Iterator[Peer]:
    dtype = "float32" if case.recipe.library == "xgboost" else "float64"
    branches = case.folder / "branches.json"

    def build(binary: Path, quantize: int) -> None:
        settings = {
            "quantize": quantize,
            "parallel_comp": 16,
            "annotate_in": str(branches),
        }
        tl2cgen.export_lib(_treelite_model(case), "gcc", binary, settings, nthread=1)

    if not branches.exists():
        sample = tl2cgen.DMatrix(case.rows[:10_000].astype(dtype), dtype=dtype)
        tl2cgen.annotate_branch(_treelite_model(case), sample, branches, nthread=1)
    for quantize, name in enumerate(["tl2cgen", "tl2cgen, quantised"]):
        binary = case.folder / f"tl2cgen_{quantize}.so"
        seconds = _built(binary, partial(build, binary, quantize))
        predictor = tl2cgen.Predictor(binary, nthread=1)

        def predict(rows: np.ndarray, predictor: Any = predictor) -> Any:
            return predictor.predict(tl2cgen.DMatrix(rows, dtype=dtype))

        yield Peer(name, predict, partial(np.asarray, dtype=dtype), binary, seconds)
