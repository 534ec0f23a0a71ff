"""Sound uses of OpenCL that could be taken for faults. The arguments name them, and each has a kernel of its name.

What it prints is the same on every run.
"""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
from host import (
    FLAGS,
    FOLDER,
    allocate,
    build,
    context,
    device,
    download,
    download_image,
    integers,
    queue,
    rgba_image,
    show,
    source,
    uniform,
    upload,
)

COUNT = 512
GRID = (COUNT,), (64,)
VALUES = integers(0, 1000, COUNT)
TRIPLED = 3 * VALUES + 1


def kernel(name, options=()):
    return cl.Kernel(build("sound.cl", name, options), name)


def triple(name, within=context):
    return cl.Kernel(build("sound.cl", "triple", [f"-DNAME={name}"], within), name)


def verified(values, expected=TRIPLED):
    assert np.array_equal(values, expected)
    return values


def apply(function, on=queue, flags=FLAGS.READ_ONLY):
    out = allocate(VALUES.nbytes, on.context)
    function(on, *GRID, upload(VALUES, flags, on.context), out)
    return verified(download(out, np.int32, on))


def arithmetic(name):
    out = allocate(4 * COUNT)
    kernel(name)(queue, (COUNT,), None, upload(uniform(0.5, 2, COUNT)), out)
    return download(out, np.uint32)


contraction = built_ins = native_built_ins = mandelbrot = group_size = device_macros = arithmetic


def float_atomics(name):
    terms, total = uniform(0.5, 2, COUNT), upload(np.zeros(1, np.float32))
    kernel(name)(queue, *GRID, upload(terms), total)
    return verified(np.isclose(download(total, np.float32), terms.sum(), rtol=1e-4), [True])


def tickets(name):
    out, count = upload(np.zeros_like(VALUES)), upload(np.zeros(1, np.int32))
    kernel(name)(queue, *GRID, upload(VALUES), out, count)
    kept = download(out, np.int32)[: download(count, np.int32)[0]]
    return verified(np.sort(kept), np.sort(VALUES[VALUES % 2 == 0]))


def queues_with_events(name):
    other, given, out = cl.CommandQueue(context), allocate(VALUES.nbytes), allocate(VALUES.nbytes)
    written = cl.enqueue_copy(other, given, VALUES, is_blocking=False)
    other.flush()
    launched = triple(name)(queue, *GRID, given, out, wait_for=[written])
    queue.flush()
    return verified(download(out, np.int32, other, wait_for=[launched]))


def disjoint_halves(name):
    """Each queue uploads to its half, computes it in place through a sub-buffer, and downloads it."""
    function, whole, result = triple(name), allocate(VALUES.nbytes), np.empty_like(VALUES)
    queues, size = [queue, cl.CommandQueue(context)], VALUES.nbytes // 2
    halves = [whole.get_sub_region(start, size) for start in (0, size)]
    pending = []
    for on, half, given, wanted in zip(queues, halves, np.split(VALUES, 2), np.split(result, 2), strict=True):
        pending.append(cl.enqueue_copy(on, half, given, is_blocking=False))
        function(on, (COUNT // 2,), (64,), half, half)
        pending.append(cl.enqueue_copy(on, wanted, half, is_blocking=False))
        on.flush()
    cl.wait_for_events(pending)
    return verified(result)


def disjoint_offsets(name):
    """As above, but the queues share the whole buffer, and a global offset keeps them apart."""
    function, given, out = triple(name), upload(VALUES, FLAGS.READ_ONLY), allocate(VALUES.nbytes)
    queues = {0: queue, COUNT // 2: cl.CommandQueue(context)}
    launches = [function(on, (COUNT // 2,), (64,), given, out, global_offset=(start,)) for start, on in queues.items()]
    cl.wait_for_events(launches)
    return verified(download(out, np.int32))


def user_event(name):
    gate, given, out = cl.UserEvent(context), allocate(VALUES.nbytes), allocate(VALUES.nbytes)
    function = triple(name)
    written = cl.enqueue_copy(queue, given, VALUES, is_blocking=False, wait_for=[gate])
    function(queue, *GRID, given, out, wait_for=[gate])
    queue.flush()
    gate.set_status(cl.command_execution_status.COMPLETE)
    written.wait()
    return verified(download(out, np.int32))


def callback(name):
    """Only the callback orders the download after the launch."""
    out, done = allocate(VALUES.nbytes), threading.Event()
    launched = triple(name)(queue, *GRID, upload(VALUES), out)
    launched.set_callback(cl.command_execution_status.COMPLETE, lambda _: done.set())
    queue.flush()
    assert done.wait(60)
    return verified(download(out, np.int32, cl.CommandQueue(context)))


def threads(name):
    program = triple(name).program
    functions = [cl.Kernel(program, name) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        return np.stack(list(pool.map(lambda function: apply(function, cl.CommandQueue(context)), functions)))


def contexts(name):
    others = [cl.Context([device]) for _ in range(2)]
    return np.stack([apply(triple(name, other), cl.CommandQueue(other)) for other in others])


def parent(name):
    subprocess.run([sys.executable, "-B", __file__, "child"], check=True)
    return apply(triple(name))


def child(name):
    return apply(triple(name))


def sub_buffers(name):
    whole = upload(np.concatenate([VALUES, -VALUES, VALUES]))
    given, out = (whole.get_sub_region(start, VALUES.nbytes) for start in (0, VALUES.nbytes))
    triple(name)(queue, *GRID, given, out)
    return verified(download(whole, np.int32), np.concatenate([VALUES, TRIPLED, VALUES]))


def images(name):
    pixels = uniform(0, 1, (16, 16, 4))
    given, out = rgba_image(FLAGS.READ_ONLY, pixels), rgba_image(FLAGS.WRITE_ONLY, np.zeros_like(pixels))
    sampler = cl.Sampler(context, True, cl.addressing_mode.REPEAT, cl.filter_mode.LINEAR)
    kernel(name)(queue, (16, 16), None, given, sampler, out)
    return download_image(out)


def image_arrays(name):
    pixels = uniform(0, 1, (3, 2, 16, 4))
    form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    given = cl.Image(context, FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, form, (16, 2, 3), hostbuf=pixels, is_array=True)
    out = rgba_image(FLAGS.WRITE_ONLY, np.zeros((3, 16, 4), np.float32))
    kernel(name)(queue, (16, 3), None, given, out)
    result = download_image(out)
    assert np.array_equal(result, pixels[::-1, 1])
    return result


def read_by_map(buffer):
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, COUNT, np.int32)
    with mapped.base:
        return mapped.copy()


def maps(name):
    given, out = allocate(VALUES.nbytes), allocate(VALUES.nbytes)
    mapped, _ = cl.enqueue_map_buffer(queue, given, cl.map_flags.WRITE_INVALIDATE_REGION, 0, COUNT, np.int32)
    with mapped.base:
        mapped[:] = VALUES
    triple(name)(queue, *GRID, given, out)
    return verified(read_by_map(out))


def host_pointer(name):
    arrays = VALUES.copy(), np.zeros_like(VALUES)
    given, out = (cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=array) for array in arrays)
    triple(name)(queue, *GRID, given, out)
    result = read_by_map(out)
    queue.finish()
    return verified(result)


def no_host_access(name):
    hidden, out = cl.Buffer(context, FLAGS.HOST_NO_ACCESS, VALUES.nbytes), allocate(VALUES.nbytes)
    triple(name)(queue, *GRID, upload(VALUES, FLAGS.HOST_NO_ACCESS), hidden)
    cl.enqueue_copy(queue, out, hidden)
    return verified(download(out, np.int32))


def svm(name):
    given, out = (cl.SVM(cl.csvm_empty(context, COUNT, np.int32)) for _ in range(2))
    with given.map_rw(queue) as mapped:
        mapped[:] = VALUES
    triple(name)(queue, *GRID, given, out)
    with out.map_ro(queue) as mapped:
        result = mapped.copy()
    queue.finish()
    return verified(result)


def includes(name):
    return apply(kernel(name, ["-I", str(FOLDER)]))


def linking(name):
    parts = [cl.Program(context, text).compile() for text in (source("sound.cl", name), source("sound_header.cl"))]
    return apply(cl.Kernel(cl.link_program(context, parts), name))


def handled_failure(name):
    """Halves the work-group until the driver takes it, as a tuner does."""
    function, given, out = triple(name), upload(VALUES), allocate(VALUES.nbytes)
    group = 4 * COUNT
    while True:
        try:
            function(queue, (COUNT,), (group,), given, out)
            return verified(download(out, np.int32))
        except cl.LogicError:
            group //= 2


for use in sys.argv[1:]:
    show(use, globals()[use](use))
