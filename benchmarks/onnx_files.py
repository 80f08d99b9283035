"""Each model in ONNX's format, which takes rows of float32."""

from pathlib import Path

import onnxmltools
import skl2onnx
from models import Case
from onnxmltools.convert.common.data_types import FloatTensorType


def onnx_file(case: Case) -> Path:
    """Convert the model, unless that was done before."""
    path, library, width = case.folder / "model.onnx", case.recipe.library, case.rows.shape[1]
    types = [("features", FloatTensorType([None, width]))]
    if path.exists():
        pass
    elif library == "catboost":
        case.estimator.save_model(str(path), format="onnx")
    elif library == "lightgbm":
        converted = onnxmltools.convert_lightgbm(case.estimator, initial_types=types, zipmap=False)
        path.write_bytes(converted.SerializeToString())
    elif library == "xgboost":
        converted = onnxmltools.convert_xgboost(case.estimator, initial_types=types)
        path.write_bytes(converted.SerializeToString())
    else:
        options = {"zipmap": False} if case.is_classifier else None
        converted = skl2onnx.to_onnx(case.estimator, case.rows[:1], options=options)
        path.write_bytes(converted.SerializeToString())
    return path
