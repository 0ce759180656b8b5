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
    """A TFLite model whose tensors are known by their index in the `graph` being written."""

    def __init__(self) -> None:
        self._model = schema.ModelT()
        self._model.version, self._model.operatorCodes = 3, []
        self._model.buffers = [schema.BufferT()]
        self._model.subgraphs = []
        self._shared: dict[bytes, int] = {}  # The buffers of finished graphs.
        self.start_graph()

    def start_graph(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])

    def sign(self, name: str) -> None:
        """The name by which the finished graph is run. A file's only graph needs none."""
        inputs, outputs = (
            [schema.TensorMapT(self.graph.tensors[index].name, index) for index in indices]
            for indices in (self.graph.inputs, self.graph.outputs)
        )
        signature = schema.SignatureDefT(inputs, outputs, name, len(self._model.subgraphs))
        self._model.signatureDefs = [*(self._model.signatureDefs or ()), signature]
        self._model.subgraphs.append(self.graph)
        buffers = enumerate(self._model.buffers[1:], 1)
        self._shared = {buffer.data.tobytes(): number for number, buffer in buffers}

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
        data, buffers = values.tobytes(), self._model.buffers
        self.graph.tensors[index].buffer = self._shared.get(data, len(buffers))
        if data not in self._shared:
            buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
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
        self._model.subgraphs = self._model.subgraphs or [self.graph]
        size = sum(len(buffer.data) for buffer in self._model.buffers[1:])
        builder = flatbuffers.Builder(size + 2**21)
        builder.Finish(self._model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
