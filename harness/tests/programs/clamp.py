"""minimum(a, minimum(b, -c)) through the library that the argument names. The assembler of CUDA 13.0 gets it wrong."""

import sys

import numpy as np

inputs = np.random.default_rng(1).integers(-1000, 1000, (3, 4096), dtype=np.int32)


def clamp_with(library):
    return lambda a, b, c: library.minimum(a, library.minimum(b, -c))


def by_jax():
    import jax

    return np.asarray(jax.jit(clamp_with(jax.numpy))(*inputs))


def by_torch():
    import torch

    return torch.compile(clamp_with(torch))(*(torch.tensor(one).cuda() for one in inputs)).cpu().numpy()


def by_fusion():
    import cupy

    return cupy.fuse(kernel_name="clamp")(clamp_with(cupy))(*map(cupy.asarray, inputs)).get()


def by_elementwise():
    import cupy

    kernel = cupy.ElementwiseKernel("int32 a, int32 b, int32 c", "int32 out", "out = min(a, min(b, -c))", "clamp")
    return kernel(*map(cupy.asarray, inputs)).get()


wrong = np.count_nonzero(globals()["by_" + sys.argv[1]]() != clamp_with(np)(*inputs))
print("wrong:", wrong)
sys.exit(1 if wrong else 0)
