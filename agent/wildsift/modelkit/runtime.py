"""The TFLite runtime: LiteRT, or on 32-bit ARM its predecessor."""

from pathlib import Path
from typing import Any

from wildsift.errors import WildsiftError

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError:
    from tflite_runtime.interpreter import Interpreter


def open_interpreter(path: Path, content: bytes | None = None) -> Any:
    """An interpreter on one thread, ready to run. `content` is the file as changed in memory."""
    try:
        source = {"model_content": content} if content else {"model_path": str(path)}
        interpreter = Interpreter(**source, num_threads=1)
        interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise WildsiftError(
            f"{path} is damaged or is not a .tflite model. "
            "Replace it with the file from `wildsift model fetch`."
        ) from error
    return interpreter
