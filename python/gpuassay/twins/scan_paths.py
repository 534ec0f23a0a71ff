"""What every scan path must get right. A path that the device cannot run is unsupported."""

import numpy as np

import gpuassay as ga
from gpuassay.bindings import Operator
from gpuassay.harness import Case, Grid, arrays, expect, twin
from gpuassay.harness.inputs import scale
from gpuassay.twins.vocabulary import (
    COUNT_UNMARKED,
    ENTRY,
    EVERY_PATH,
    EXTEND,
    MARKED,
    MATRIX,
    MATRIX_PRODUCT,
    OWN_PATH,
    RUN,
    SCANNABLE_TYPES,
    SUM,
    changed,
    choose_path,
    draw_matrices,
    draw_summands,
    marked_ones,
    matrix_products,
    sums,
)

BOTH_KINDS = (False, True)
# Other bindings do not say what their tiles are.
LIKELY_TILES = (256, 768, 1024, 4096)


def paths(quick_size: int, full_types: list[str], full_size: int, count: int) -> Grid:
    grid = Grid().quick(path=EVERY_PATH, type=["int32"], n=[quick_size])
    return grid.full(path=EVERY_PATH, type=full_types, n=[full_size]).needs(arrays(count))


def struct_grid(item_bytes: int) -> Grid:
    grid = OWN_PATH.quick(path=["automatic"], n=[9001])
    return grid.full(path=EVERY_PATH, n=[200003]).needs(arrays(1, item_bytes=2 * item_bytes))


@twin("scan", Grid().quick(path=EVERY_PATH, type=["int32"]).full(path=EVERY_PATH, type=SCANNABLE_TYPES))
def tile_edges(case: Case) -> None:
    choose_path(case)
    if case.is_own:
        edges = [ga.scan_tile_size(case.context.device, case.dtype, case.parameters["path"])]
    else:
        edges = [*LIKELY_TILES]
        case.forgo_digest()
    for count in (count for edge in edges for count in (1, edge - 1, edge, edge + 1, 3 * edge)):
        out = case.output(case.dtype, count)
        case.binding.scan(case.upload(np.ones(count, case.dtype)), SUM, True, out.array)
        case.expect_equal(out, np.arange(count).astype(case.dtype))


@twin("scan", paths(1048581, SCANNABLE_TYPES, 33554437, count=1))
def in_place(case: Case) -> None:
    choose_path(case)
    items = case.output(case.dtype, case.size)
    for exclusive in BOTH_KINDS:
        host = draw_summands(case.inputs, case.dtype, case.size)
        case.binding.set(items.array, host)
        case.binding.scan(items.array, SUM, exclusive, items.array)
        case.expect_equal(items, sums(host, exclusive))


@twin("scan", paths(70001, ["uint8", "int16", "int64"], 270001, count=2))
def off_alignment(case: Case) -> None:
    choose_path(case)
    index = case.binding.index
    host = case.inputs.values(case.dtype, case.size + 3)
    for start, to in ((1, 0), (0, 3), (2, 2), (3, 1)):
        read, written = np.s_[start : start + case.size], np.s_[to : to + case.size]
        out = case.output(case.dtype, host.shape)
        before = case.download(out)
        case.binding.scan(index(case.upload(host), read), SUM, out=index(out.array, written))
        case.expect_equal(out, changed(before, written, sums(host[read])))
        del out


@twin(
    "scan",
    Grid()
    .quick(path=EVERY_PATH, n=[200003])
    .full(path=EVERY_PATH, n=[4194307])
    .needs(arrays(1, item_bytes=2 * MATRIX.itemsize)),
)
def operand_order(case: Case) -> None:
    choose_path(case)
    host = draw_matrices(case.inputs, case.size)
    out = case.output(MATRIX, case.size)
    for exclusive in BOTH_KINDS:
        out.spoil()
        case.binding.scan(case.upload(host), MATRIX_PRODUCT, exclusive, out.array)
        case.expect_equal(out, matrix_products(host, exclusive))


@twin(
    "scan",
    OWN_PATH.quick(path=["automatic"], type=["int16"], n=[200003])
    .full(path=EVERY_PATH, type=["int8", "int16", "int32", "int64"], n=[4194307])
    .needs(arrays(2)),
)
def operand_order_in_vectors(case: Case) -> None:
    """Numbers take the vector code that structs do not. The last item that is not zero does not commute."""
    choose_path(case)
    # Each item takes a word that decides whether it is zero, and if it is not, the next word for its value.
    words = case.inputs.words(2 * case.size)
    has_value = scale(words, 0, 2) == 0
    places = np.arange(words.size)
    run_starts = np.maximum.accumulate(np.where(np.roll(has_value, 1), 0, places))
    deciding = places[(places - run_starts) % 2 == 0][: case.size]
    host = np.where(has_value[deciding], scale(words[deciding + 1], 1, 99), 0).astype(case.dtype)
    latest = np.maximum.accumulate(np.where(host != 0, np.arange(case.size), 0))
    case.expect_equal(case.binding.scan(case.upload(host), Operator("b != 0 ? b : a")), host[latest])


@twin("scan", Grid().quick(path=["single_pass", "single_pass_basic"], type=["int32"], n=[16777219]).needs(arrays(2)))
def tiles_in_reverse(case: Case) -> None:
    choose_path(case)
    in_reverse = Operator(preamble="#define GA_TILES_IN_REVERSE")
    device = case.context.device
    # The work grows with the square of the tiles, so a small card, which may have a watchdog, gets fewer.
    enough = 16 * device.compute_units * ga.scan_tile_size(device, case.dtype, case.parameters["path"]) + 3
    host = case.inputs.integers(case.dtype, min(case.size, enough), -9, 9)
    array = case.upload(host)
    case.expect_equal(case.binding.scan(array, in_reverse), sums(host))
    case.expect_equal(case.binding.scan(array, in_reverse, out=array), sums(host))


@twin("scan", Grid().quick(path=["single_pass"], type=["float32"], n=[8388611]).needs(arrays(2)))
def same_bits_in_reverse(case: Case) -> None:
    choose_path(case)
    device = case.context.device
    enough = 8 * device.compute_units * ga.scan_tile_size(device, case.dtype, case.parameters["path"]) + 3
    array = case.upload(case.inputs.values(case.dtype, min(case.size, enough)))
    expected = case.download(case.binding.scan(array, Operator("a + b", "7"), True))
    case.expect_equal(case.binding.scan(array, Operator("a + b", "7", "#define GA_TILES_IN_REVERSE"), True), expected)


@twin(
    "scan",
    Grid()
    .quick(path=EVERY_PATH, type=["float32"], n=[1048581])
    .full(path=EVERY_PATH, type=["float32", "float64"], n=[16777219])
    .needs(arrays(3)),
)
def same_bits(case: Case) -> None:
    """Only gpuassay's own scans promise this."""
    choose_path(case)
    array = case.context.array(case.inputs.values(case.dtype, case.size))
    busy = array.copy().on(case.context.new_queue())
    first = case.download(case.binding.scan(array, SUM))
    total = case.download(case.binding.reduce(array, SUM))
    for turn in range({"gpu": 50, "cpu": 5, "simulator": 1}[case.device.kind]):
        for _ in range(turn % 8):
            ga.add(busy, 1, busy)
        reduced = case.binding.reduce(array, SUM)
        case.expect_equal(case.binding.scan(array, SUM), first)
        case.expect_equal(reduced, total)


@twin("scan", Grid().quick(path=EVERY_PATH))
def padding_stays_out(case: Case) -> None:
    device = case.context.device
    choose_path(case)
    count = 2 * ga.scan_tile_size(device, MARKED, case.parameters["path"]) + 77
    expected = changed(marked_ones(count), "items", np.arange(1, count + 1))
    case.expect_equal(case.binding.scan(case.upload(marked_ones(count)), COUNT_UNMARKED), expected)


@twin("scan", struct_grid(RUN.itemsize))
def struct_led_by_byte(case: Case) -> None:
    choose_path(case)
    host = np.ones(case.size, RUN)
    host["sum"] = scale(case.inputs.words(case.size), 0, 255)
    restarts = host["sum"] < 20
    host["restarts"] = restarts
    expected = changed(host, "restarts", np.maximum.accumulate(restarts))
    for field in ("sum", "items"):
        expected[field] = sums(host[field], False, restarts)
    case.expect_equal(case.binding.scan(case.upload(host), EXTEND), expected)


@twin("scan", struct_grid(ENTRY.itemsize))
def padded_struct(case: Case) -> None:
    """The place of the largest value so far. Only that field is compared, since padding may hold anything."""
    choose_path(case)
    host = np.zeros(case.size, ENTRY)
    host["place"] = np.arange(case.size)
    host["value"] = host["place"] + scale(case.inputs.words(case.size), 0, 99)
    largest = np.maximum.accumulate(host["value"])
    result = case.binding.scan(case.upload(host), Operator("b.value > a.value ? b : a", "{0}"))
    case.expect_equal(case.download(result)["place"].copy(), np.searchsorted(largest, largest))


@twin("scan", Grid().quick(path=EVERY_PATH, n=[200003]).needs(arrays(1, item_bytes=1 + 8)))
def wider_output(case: Case) -> None:
    choose_path(case)
    host = case.inputs.values(np.int8, case.size)
    out = case.output(np.int64, case.size)
    for exclusive in BOTH_KINDS:
        out.spoil()
        case.binding.scan(case.upload(host), SUM, exclusive, out.array)
        case.expect_equal(out, sums(host.astype(np.int64), exclusive))


@twin(
    "scan",
    paths(200003, ["uint8", "float32", "int64"], 4194307, count=3).quick(path=["portable"], type=["uint8"], n=[9001]),
)
def segmented(case: Case) -> None:
    choose_path(case)
    host = draw_summands(case.inputs, case.dtype, case.size)
    # Short segments in the first half, and ones that span tiles in the second.
    spacing = np.where(np.arange(case.size) < case.size // 2, 5, 30000)
    heads = scale(case.inputs.words(case.size), 0, spacing) == 0
    out = case.output(case.dtype, case.size)
    for exclusive in BOTH_KINDS:
        out.spoil()
        case.binding.scan(case.upload(host), SUM, exclusive, out.array, case.upload(heads))
        case.expect_equal(out, sums(host, exclusive, heads))


@twin("scan", OWN_PATH.quick(path=["automatic", "portable"], n=[20001]).needs(arrays(1, item_bytes=4 + 4 + 2)))
def heads_in_a_view(case: Case) -> None:
    choose_path(case)
    host = case.inputs.values(np.int32, case.size)
    flags = case.inputs.bytes(2 * case.size)
    flags[flags & (flags - 1) != 0] = 0
    for key in (np.s_[: case.size], np.s_[1 : case.size + 1], np.s_[::-2]):
        heads = case.context.array(flags)[key]
        case.expect_equal(case.binding.scan(case.upload(host), SUM, heads=heads), sums(host, False, flags[key] != 0))


@twin("scan", Grid().quick(path=EVERY_PATH, type=["int32"], n=[70001]).needs(arrays(2)))
def no_room_for_scratch(case: Case) -> None:
    choose_path(case)
    host = case.inputs.values(np.int32, case.size)
    array = case.context.array(host)
    out = case.output(np.int32, case.size)
    use = case.context.memory
    case.context.set_memory_budget(use.live_bytes)
    try:
        case.binding.scan(array, SUM, out=out.array)
    except ga.OutOfMemory as error:
        expect("scratch" in str(error), True)
        case.context.set_memory_budget(use.allowed_bytes)
        case.binding.scan(array, SUM, out=out.array)
    case.expect_equal(out, sums(host))


@twin("scan", paths(300007, ["int64"], 2000003, count=8))
def stress_on_two_queues(case: Case) -> None:
    """Each queue alternates two inputs, so that a stale result is a wrong one, and the device compares them all."""
    context = case.context
    choose_path(case)
    hosts = [case.inputs.values(case.dtype, case.size) for _ in range(2)]
    pairs = [(context.array(host), context.array(sums(host))) for host in hosts]
    none = np.zeros(case.size, case.dtype)
    queues = [context.new_queue(), context.new_queue()]
    results = [(context.array(none).on(queue), context.array(none).on(queue)) for queue in queues]
    for turn in range({"gpu": 2000, "cpu": 20, "simulator": 2}[case.device.kind]):
        for queue, (out, wrong) in enumerate(results):
            array, expected = pairs[(turn + queue) % 2]
            case.binding.scan(array, SUM, out=out)
            ga.elementwise("wrong + (got != expected)", {"wrong": wrong, "got": out, "expected": expected}, wrong)
    for _, wrong in results:
        case.expect_equal(wrong, none)
