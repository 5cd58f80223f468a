"""The prediction of an ONNX model, as one more column. A row that lacks a feature gets NULL."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.governance.rules.conversion import as_text
from airflow_nova.governance.rules.masks import is_null
from airflow_nova.providers.extras import needs_extra
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe.library import PredictionParams
from airflow_nova.runtime.recipe.flow import Flow, with_columns
from airflow_nova.runtime.recipe.step_context import StepContext

_TENSORS = {
    "tensor(float)": pa.float32(),
    "tensor(double)": pa.float64(),
    "tensor(int32)": pa.int32(),
    "tensor(int64)": pa.int64(),
    "tensor(bool)": pa.bool_(),
    "tensor(string)": pa.string(),
}
_ONLY_FATAL_LOGS = 4


def predict(step: StepContext, params: PredictionParams, flow: Flow) -> Flow:
    flow.require(params.features)
    model = _Model(step.reach.file(params.model, params.digest), params, step.folder / f"model-{step.name}")
    for name, kind in model.feature_types:
        _require_fit(name, flow.columns[name].type, kind)

    def add(batch: pa.RecordBatch) -> pa.RecordBatch:
        lacking = np.logical_or.reduce([is_null(batch[name]) for name in params.features])
        complete = batch.select(list(dict.fromkeys(params.features))).filter(~lacking)
        predicted = model.run(complete) if len(complete) else pa.nulls(0, model.type)
        places = pa.array(np.cumsum(~lacking) - 1, mask=lacking)
        return with_columns(batch, {params.column: predicted.take(places)})

    return flow.mapped(add, {params.column: flow.derived(model.type, params.features)})


def _require_fit(name: str, found: pa.DataType, wanted: pa.DataType) -> None:
    is_whole = pa.types.is_boolean(found) or (pa.types.is_integer(found) and found.bit_width <= 32)
    is_number = (
        is_whole or pa.types.is_integer(found) or pa.types.is_floating(found) or pa.types.is_decimal(found)
    )
    fits = is_number if pa.types.is_floating(wanted) else is_whole and pa.types.is_integer(wanted)
    if not (fits or wanted in (found, pa.string())):
        raise ConfigError(
            f"the feature {name} is {found}, and the model takes {wanted}; CAST it in an enrichment"
        )


class _Model:
    def __init__(self, path: Path, params: PredictionParams, empty_folder: Path) -> None:
        self._params, self._session = params, _load(path, params.model, empty_folder)
        inputs, features = self._session.get_inputs(), params.features
        if len(inputs) not in (1, len(features)):
            raise ConfigError(f"the model has {len(inputs)} inputs; give one feature for each")
        self._inputs = [
            (each, features if len(inputs) == 1 else [features[i]]) for i, each in enumerate(inputs)
        ]
        for each, names in self._inputs:
            rows, width = [*each.shape, 1][:2] if 1 <= len(each.shape) <= 2 else (0, 0)
            if isinstance(rows, int) or (isinstance(width, int) and width != len(names)):
                raise ConfigError(
                    f"the model's input {each.name} has the shape {each.shape}; "
                    f"it must take any number of rows of {len(names)} features"
                )
        outputs = {each.name: each for each in self._session.get_outputs()}
        self._output = params.output or next(iter(outputs))
        if self._output not in outputs:
            raise ConfigError(f"the model has no output {self._output}; {closest(self._output, outputs)}")
        self.type = _tensor_type(outputs[self._output])

    @property
    def feature_types(self) -> list[tuple[str, pa.DataType]]:
        return [(name, _tensor_type(each)) for each, names in self._inputs for name in names]

    def run(self, rows: pa.RecordBatch) -> pa.Array:
        feed = {}
        for each, names in self._inputs:
            matrix = np.column_stack([_feature(rows[name], _tensor_type(each)) for name in names])
            feed[each.name] = matrix if len(each.shape) == 2 else matrix[:, 0]
        try:
            (result,) = self._session.run([self._output], feed)
        except Exception as error:  # Its errors have no base of their own, and may quote the data.
            raise DataError(f"the model {self._params.model} failed with {type(error).__name__}") from None
        index = self._params.index
        if result.shape[:1] != (len(rows),):
            raise ConfigError(f"the output {self._output} does not have a row for each input; choose another")
        result = result.reshape(len(rows), -1)
        if (index or 0) >= result.shape[1] or (index is None and result.shape[1] > 1):
            raise ConfigError(
                f"the output {self._output} has {result.shape[1]} values a row; choose with `index`"
            )
        return pa.array(result[:, index or 0], self.type)


def _feature(values: pa.Array, kind: pa.DataType) -> Any:
    converted = as_text(values) if kind == pa.string() else values.cast(kind, safe=False)
    return converted.to_numpy(zero_copy_only=False)


def _tensor_type(port: Any) -> pa.DataType:
    if port.type not in _TENSORS:
        raise ConfigError(
            f"the model's {port.name} is a {port.type}; export it with plain tensors, without ZipMap"
        )
    return _TENSORS[port.type]


def _load(path: Path, name: str, empty_folder: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with needs_extra("onnx", "a prediction"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL_LOGS
    # A model can name other files as its weights, and would read them from the working folder.
    empty_folder.mkdir(exist_ok=True)
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(empty_folder)
    )
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise ConfigError(f"{name} is not a self-contained ONNX model: {str(error)[:300]}") from None
