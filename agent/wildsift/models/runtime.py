"""The TFLite runtime: LiteRT, or on 32-bit ARM its predecessor."""

import ctypes
import mmap
import os
import struct
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from wildsift.core.errors import ModelFileError

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError:
    from tflite_runtime.interpreter import Interpreter

Shape = tuple[int, ...]

_STDERR = 2
_GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
_redirecting = threading.Lock()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.cores = 1
        self.models: WeakSet[Model] = WeakSet()  # Those that it has loaded.


_thread = _Thread()


def use_cores(count: int) -> None:
    """For each Model that this thread runs from now on. Its results stay the same."""
    _thread.cores = count


def unload_models() -> None:
    """Those of this thread. Loading one again takes less time than a pass through it."""
    for model in _thread.models:
        model.unload()


class Model:
    """A model file that is loaded whenever it is needed, with the cores that its thread may use."""

    def __init__(
        self,
        path: Path,
        edited: Callable[[], bytes] | None = None,
        large: bool = False,
        shape: Shape = (),
    ) -> None:
        """`edited` gives the file as changed in memory, and `shape` is that of its input.

        A `large` one is never in memory beside another model of the same thread.
        """
        self._path, self._edited, self._large, self._shape = path, edited, large, shape
        self._interpreter: Any = None
        self._cores = 0

    @property
    def interpreter(self) -> Any:
        if self._cores != _thread.cores:
            self.unload()
            if not self._path.is_file():
                raise ModelFileError(f"The model file {self._path} is gone. Start wildsift again.")
            for model in _thread.models:
                if model._large or self._large:
                    model.unload()
            _thread.models.add(self)
            self._interpreter = open_interpreter(
                self._path, self._edited, _thread.cores, self._shape
            )
            self._cores = _thread.cores
        return self._interpreter

    def unload(self) -> None:
        if self._interpreter:
            self._interpreter, self._cores = None, 0
            release_memory()


def open_interpreter(
    path: Path, edited: Callable[[], bytes] | None = None, cores: int = 1, shape: Shape = ()
) -> Any:
    """An interpreter that is ready to run."""
    try:
        source = {"model_content": edited()} if edited else {"model_path": str(path)}
        interpreter = Interpreter(**source, num_threads=cores)
        if shape:
            interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
        with _without_greeting():
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError, struct.error) as error:
        raise ModelFileError(
            f"The model file {path} is damaged or is not a .tflite model. "
            "Replace it with the file that `wildsift model fetch` makes."
        ) from error
    _release_pages(path)
    return interpreter


def release_memory() -> None:
    """After an interpreter is dropped: glibc would keep its memory for later use."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _release_pages(path: Path) -> None:
    """XNNPACK has copied the weights, so the mapped file need not stay resident as well.

    The mapping is read-only: any page that is wanted again is read again.
    """
    name = b" " + bytes(path.resolve())
    with suppress(FileNotFoundError):  # Only Linux has /proc.
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            if line.endswith(name):
                start, end = (int(address, 16) for address in line.split()[0].split(b"-"))
                span = ctypes.c_void_p(start), ctypes.c_size_t(end - start)
                ctypes.CDLL(None).madvise(*span, mmap.MADV_DONTNEED)


@contextmanager
def _without_greeting() -> Iterator[None]:
    """No setting silences it. Whatever else is written meanwhile is passed on."""
    with _redirecting, tempfile.TemporaryFile() as held, open(os.dup(_STDERR), "wb") as stderr:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
            held.seek(0)
            stderr.write(held.read().replace(_GREETING, b""))
