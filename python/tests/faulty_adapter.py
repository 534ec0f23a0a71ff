"""An adapter as the manual has it, with nothing for reproducers."""

from dataclasses import replace

import faulty_library as fl
import numpy as np

from gpuassay.bindings import NumPyLike
from gpuassay.bindings.array_api import host_device
from gpuassay.bindings.functions import NUMPY_NAMES
from gpuassay.bindings.protocol import EVERY_LAYOUT

RENAMED = {"sum": lambda a, **more: fl.total(a, **more)}


class Faulty(NumPyLike):
    documented = {"iuf": "add pow floor ceil"}
    layouts = EVERY_LAYOUT
    promises = frozenset({"in place"})
    compiles = "*"

    def __init__(self, device):
        super().__init__(device)
        self.unused = object()
        self.queue = fl.Queue(device.id)

    @classmethod
    def version(cls):
        return fl.__version__

    @classmethod
    def own_devices(cls):
        return [host_device()]

    @classmethod
    def devices(cls):
        return [replace(host_device(), id="opencl:pocl:0")]

    def upload(self, host):
        if host.dtype.kind == "c":
            self.lacks("complex numbers")
        return fl.put(self.queue, host)

    def download(self, array):
        return np.array(array)

    def finish(self, queue=None):
        pass

    def function(self, name):
        found = RENAMED.get(name) or getattr(fl, name, None)
        found = found or name != "round" and getattr(np, NUMPY_NAMES.get(name, name), None)
        return found or super().function(name)

    def compiled(self, function):
        return fl.jit(function)
