"""CUDA arrays that pass between libraries. The tests with CuPy and PyTorch need a GPU."""

import gc
import weakref

import numpy as np
import pytest
from versioned_dlpack import Versioned, loans

import gpuassay as ga

COUNT = 1 << 16
# It takes some 50 ms, so a consumer that does not wait reads the zeros from before.
LATE_FILL = """
extern "C" __global__ void late_fill(int* items, int value) {
  const long long start = clock64();
  while (clock64() - start < 100000000) {}
  items[blockIdx.x * blockDim.x + threadIdx.x] = value;
}"""


@pytest.fixture
def cuda(context):
    if not context.device.shares_addresses:
        pytest.skip("not a CUDA device")
    return context


@pytest.fixture
def gpu(cuda):
    if cuda.device.name == "Stand-in":
        pytest.skip("the stand-in for libcuda runs no kernel")


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture(params=["from_dlpack", "from_cuda_array_interface"])
def borrow(request, cuda):
    return getattr(cuda, request.param)


def address(array):
    return array.buffer.native_handle + array.buffer.offset + array.offset


def test_other_devices_refuse_to_share(context):
    if context.device.shares_addresses:
        pytest.skip("a CUDA device")
    array = context.array([1, 2])
    assert not hasattr(array, "__cuda_array_interface__")
    with pytest.raises(BufferError, match="copy it with get"):
        array.__dlpack__()
    with pytest.raises(ga.Unsupported, match="through the host"):
        context.from_dlpack(array)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32"])
def test_a_loan_keeps_its_memory_alive_until_it_ends(cuda, dtype):
    host = np.arange(12).reshape(3, 4).astype(dtype)
    lent = cuda.array(host)
    borrowed = cuda.from_dlpack(lent)
    assert address(borrowed) == address(lent)
    del lent
    assert cuda.memory.live_bytes == host.nbytes
    np.testing.assert_array_equal(borrowed.get(), host, strict=True)
    del borrowed
    assert cuda.memory.live_bytes == 0


def test_a_producer_may_need_max_version(cuda):
    host = np.arange(12, dtype="int32").reshape(3, 4)
    borrowed = cuda.from_dlpack(Versioned(cuda.array(host)))
    assert cuda.memory.live_bytes == host.nbytes
    np.testing.assert_array_equal(borrowed.get(), host, strict=True)
    del borrowed
    assert (cuda.memory.live_bytes, loans) == (0, {})


def test_a_producer_may_not_know_max_version(cuda):
    lent = cuda.empty(4, "int32")

    class Old(Versioned):
        def __dlpack__(self, stream=None):
            return lent.__dlpack__(stream=stream)

    assert address(cuda.from_dlpack(Old(lent))) == address(lent)


def test_a_read_only_array_or_a_later_major_version_is_refused(cuda):
    lent = cuda.empty(4, "int32")
    with pytest.raises(ga.ArgumentError, match="read-only"):
        cuda.from_dlpack(Versioned(lent, flags=1))
    with pytest.raises(BufferError, match=r"DLPack 2\.0"):
        cuda.from_dlpack(Versioned(lent, version=(2, 0)))


def test_a_view_keeps_its_strides(cuda):
    view = cuda.empty((6, 8), "int32")[::-2, 1::3]
    borrowed = cuda.from_dlpack(view)
    assert (borrowed.shape, borrowed.strides, address(borrowed)) == (view.shape, view.strides, address(view))


def test_an_unclaimed_capsule_gives_its_memory_back(cuda):
    capsule = cuda.empty(100, "int32").__dlpack__()
    assert cuda.memory.live_bytes == 400
    del capsule
    assert cuda.memory.live_bytes == 0


def test_what_cannot_pass_is_refused(cuda):
    with pytest.raises(ga.ArgumentError, match="not in CUDA memory"):
        cuda.from_dlpack(np.zeros(3))
    with pytest.raises(ga.ArgumentError, match="does not speak DLPack"):
        cuda.from_dlpack([1])
    with pytest.raises(BufferError, match="struct"):
        cuda.empty(1, ga.struct("Pair", [("x", "i4"), ("y", "i4")])).__dlpack__()


@pytest.mark.parametrize("key", [np.s_[:], np.s_[1:, 1::2], np.s_[::-1], np.s_[:0]], ids=str)
def test_cupy_lends(cupy, borrow, key):
    theirs = cupy.arange(24, dtype="int32").reshape(4, 6)[key]
    expected = theirs.get() + 1
    ours = borrow(theirs)
    assert ours.size == 0 or address(ours) == theirs.data.ptr
    ours += 1
    ours.queue.finish()
    np.testing.assert_array_equal(theirs.get(), expected, strict=True)


def test_a_lender_lives_as_long_as_its_borrower(cupy, borrow):
    pool = cupy.get_default_memory_pool()
    gc.collect()
    before = pool.used_bytes()
    ours = borrow(cupy.full(COUNT, 7, "int32"))
    assert pool.used_bytes() == before + 4 * COUNT
    assert ga.reduce(ours) == 7 * COUNT
    del ours
    assert pool.used_bytes() == before


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_we_wait_for_cupy(cupy, borrow, on_side_stream):
    late_fill = cupy.RawKernel(LATE_FILL, "late_fill")
    late_fill.compile()
    with cupy.cuda.Stream(non_blocking=True) if on_side_stream else cupy.cuda.Stream.null:
        theirs = cupy.zeros(COUNT, "int32")
        late_fill((COUNT // 256,), (256,), (theirs, np.int32(5)))
        assert set(borrow(theirs).get()) == {5}


@pytest.mark.parametrize("way", ["from_dlpack", "asarray"])
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_cupy_waits_for_us(cuda, cupy, way, on_side_stream):
    ours = cuda.array(np.zeros(COUNT, "int32"))
    with cupy.cuda.Stream(non_blocking=True) if on_side_stream else cupy.cuda.Stream.null:
        cuda.program(LATE_FILL).kernel("late_fill")(COUNT, ours, 6)
        theirs = getattr(cupy, way)(ours)
        assert theirs.data.ptr == address(ours)
        del ours
        assert set(theirs.get()) == {6}


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_we_wait_for_pytorch(cuda, torch, on_side_stream):
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        theirs = torch.zeros(COUNT, dtype=torch.int32, device="cuda")
        torch.cuda._sleep(100_000_000)
        ours = cuda.from_dlpack(theirs.fill_(8))
        assert address(ours) == theirs.data_ptr()
        assert set(ours.get()) == {8}


def test_pytorch_lends_through_the_interface(cuda, torch):
    theirs = torch.zeros((4, 6), device="cuda")
    torch.cuda._sleep(100_000_000)
    theirs = theirs.fill_(2).T
    lender = weakref.ref(theirs)
    ours = cuda.from_cuda_array_interface(theirs)
    assert address(ours) == theirs.data_ptr()
    del theirs
    np.testing.assert_array_equal(ours.get(), np.full((6, 4), 2, "float32"), strict=True)
    assert lender() is not None
    del ours
    assert lender() is None


@pytest.mark.parametrize("way", ["from_dlpack", "as_tensor"])
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_pytorch_waits_for_us(cuda, torch, way, on_side_stream):
    ours = cuda.array(np.zeros(COUNT, "int32"))
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        cuda.program(LATE_FILL).kernel("late_fill")(COUNT, ours, 9)
        theirs = torch.from_dlpack(ours) if way == "from_dlpack" else torch.as_tensor(ours, device="cuda")
        assert theirs.data_ptr() == address(ours)
        del ours
        assert set(theirs.cpu().tolist()) == {9}
