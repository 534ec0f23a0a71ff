"""Runs at the start of each Python of a recorded program, and asks its libraries for what no hook can see."""

import importlib.machinery
import importlib.util
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


def follow_cupy() -> None:
    """Tells the hook the true size of each array, which CuPy's pool rounds up."""
    import ctypes

    note = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).gpuassay_note_array
    note.argtypes, note.restype = [ctypes.c_uint64, ctypes.c_uint64], None
    methods = {
        "name": "gpuassay",
        "malloc_postprocess": lambda _, **call: note(call["mem_ptr"], call["size"]),
        "free_preprocess": lambda _, **call: note(call["mem_ptr"], 0),
    }
    type("Sizes", (sys.modules["cupy"].cuda.MemoryHook,), methods)().__enter__()


def list_torch_arrays(ends: int, room: int) -> int:
    """Writes the start and the end of each tensor's storage. The hook calls it at a launch that it records."""
    import ctypes

    try:
        cuda = sys.modules["torch"].cuda
        segments = cuda.memory_snapshot() if cuda.is_initialized() else []
        blocks = [block for segment in segments for block in segment["blocks"] if block["state"] == "active_allocated"]
        words = [one["address"] + size for one in blocks[:room] for size in (0, one["requested_size"])]
    except Exception:  # Another version, or another allocator, is recorded without this help.
        return 0
    (ctypes.c_uint64 * len(words)).from_address(ends)[:] = words
    return len(words) // 2


def follow_torch() -> None:
    """Lets the hook ask for the true size of each array, which PyTorch's pool rounds up."""
    import ctypes

    ask = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t)(list_torch_arrays)
    # The hook keeps it for as long as the process lives.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(ask))
    hook = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
    hook.gpuassay_note_pool(ask, ctypes.pythonapi.PyGILState_GetThisThreadState)


def follow_jax() -> None:
    """Has XLA keep each kernel's PTX in its cubin. It ends the process on a flag that it does not know."""
    if sys.modules["jaxlib.version"].__version_info__ >= (0, 7):
        os.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " --xla_gpu_generate_line_info"


class Finder:
    """Calls a function once a module has been imported."""

    def __init__(self) -> None:
        self.sequels = {"cupy": follow_cupy, "torch": follow_torch, "jaxlib.version": follow_jax}

    def find_spec(self, name: str, path: object, target: object = None) -> "importlib.machinery.ModuleSpec | None":
        sequel = self.sequels.pop(name, None)
        if sequel is None:
            return None
        spec = importlib.util.find_spec(name)
        self.sequels[name] = sequel
        if spec is None or type(spec.loader) is not importlib.machinery.SourceFileLoader:
            return spec
        execute = spec.loader.exec_module

        def execute_and_follow(module: object) -> None:
            execute(module)  # type: ignore[arg-type]
            try:
                sequel()
            except Exception:  # A library of another version is recorded without this help.
                return

        spec.loader.exec_module = execute_and_follow  # type: ignore[method-assign]
        return spec


def start() -> None:
    sys.meta_path.insert(0, Finder())
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if hidden is not None and hidden.loader is not None:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(module)


start()
