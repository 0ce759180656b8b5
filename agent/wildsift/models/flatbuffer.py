"""A TFLite file, written tensor by tensor and operator by operator."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Array = NDArray[Any]
Operator = schema.BuiltinOperator


class Flatbuffer:
    """A TFLite model of one graph, whose tensors are known by their index."""

    def __init__(self) -> None:
        self._model = schema.ModelT()
        self._model.version, self._model.operatorCodes = 3, []
        self._model.buffers = [schema.BufferT()]
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs, self.graph.outputs = [], []
        self._model.subgraphs = [self.graph]

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        kind: str,
        scales: Array | None = None,
        zero: int = 0,
        axis: int = 0,
    ) -> int:
        """With `scales` it is quantized: one scale for all, or one for each place along `axis`."""
        index = len(self.graph.tensors)
        tensor = schema.TensorT()
        tensor.name, tensor.shape = name or f"tensor {index}", list(shape)
        tensor.type = getattr(schema.TensorType, kind.upper())
        if scales is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = scales.astype(np.float32)
            tensor.quantization.zeroPoint = np.full(len(scales), zero, np.int64)
            tensor.quantization.quantizedDimension = axis
        self.graph.tensors.append(tensor)
        return index

    def constant(self, name: str, values: Array, scales: Array | None = None, axis: int = 0) -> int:
        index = self.tensor(name, values.shape, values.dtype.name, scales, 0, axis)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self.graph.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return index

    def operator(
        self, code: int, options: object, inputs: list[int], output: int, version: int = 1
    ) -> None:
        codes = [known.builtinCode for known in self._model.operatorCodes]
        if code not in codes:
            entry = schema.OperatorCodeT()
            entry.builtinCode, entry.version = code, version
            # The older field is one byte wide, and 127 there means "see the newer one".
            entry.deprecatedBuiltinCode = min(code, Operator.PLACEHOLDER_FOR_GREATER_OP_CODES)
            self._model.operatorCodes.append(entry)
        operator = schema.OperatorT()
        operator.opcodeIndex = [*codes, code].index(code)
        operator.inputs, operator.outputs = inputs, [output]
        if options is not None:
            operator.builtinOptions = options
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        self.graph.operators.append(operator)

    def to_bytes(self) -> bytes:
        size = sum(len(buffer.data) for buffer in self._model.buffers[1:])
        builder = flatbuffers.Builder(size + 2**21)
        builder.Finish(self._model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
