"""The table of `operators`: what its quick tier covers, what it catches, and whom it blames."""

import importlib.util
from collections import defaultdict

import numpy as np
import pytest

from gpuassay.bindings import Binding
from gpuassay.bindings.array_api import host_device
from gpuassay.bindings.protocol import EVERY_LAYOUT
from gpuassay.harness import Case, Mismatch
from gpuassay.harness.catalogue import catalogue
from gpuassay.harness.session import DeviceSession, Plan
from gpuassay.harness.trial import run_trial
from gpuassay.operators import huge, reference
from gpuassay.operators.narrow import FORMATS
from gpuassay.operators.table import TABLE
from gpuassay.twins.operators import label_of

CASES = {name.removeprefix("operators/"): one for name, one in catalogue().items() if name.startswith("operators/")}
needs_pyopencl = pytest.mark.skipif(not importlib.util.find_spec("pyopencl"), reason="PyOpenCL is not installed")


class Plain(Binding):
    """NumPy itself, with whichever functions a test puts in the place of its own."""

    documented = {"biufc": "*"}
    layouts = EVERY_LAYOUT
    replaced = {}
    upload = download = staticmethod(np.array)
    index = staticmethod(np.ndarray.__getitem__)
    transpose = staticmethod(np.transpose)

    @classmethod
    def own_devices(cls):
        return [host_device()]

    def finish(self, queue=None):
        pass

    def function(self, name):
        return self.replaced.get(name) or reference.function(name)

    def declines(self, error):
        return isinstance(error, NotImplementedError)


def result_of(name, documented=Plain.documented, **replaced):
    adapter = type("Planted", (Plain,), {"replaced": replaced, "documented": documented})
    return run_trial(DeviceSession(adapter, Plan("host:0")), CASES[name]).result


def test_the_quick_tier_has_every_row_and_for_each_kind_every_family_and_layout():
    entries = {(entry.name, entry.form): entry for entry in TABLE}
    assert len(entries) == len(TABLE)
    seen = {"quick": defaultdict(set), "full": defaultdict(set)}
    huge_kinds = set()
    for name, case in CASES.items():
        operation, form, dtype, layout = name.split("/")
        if layout.startswith("huge"):
            assert case.tier == "full"
            huge_kinds.add(huge.ROWS_BY_LABEL[label_of(operation, form)].kind)
            continue
        family = "narrow" if dtype in FORMATS else np.dtype(dtype).kind
        for tier in {case.tier, "full"}:
            seen[tier][entries[operation, form].kind] |= {(operation, form), family, layout}
    assert seen["quick"] == seen["full"]
    assert huge_kinds == seen["quick"].keys()
    for kind, had in seen["quick"].items():
        assert {"i", "u", "c_order", "fortran", "offset", "steps", "broadcast", "empty", "0d"} <= had, kind
        assert had & {"mixed_orders", "permuted"}, kind


def test_a_wrong_result_says_which_operands_gave_it():
    result = result_of("tanh/plain/float32/special", tanh=lambda a: np.where(np.isinf(a), -np.tanh(a), np.tanh(a)))
    assert sorted((miss["traits"]["x"], miss["traits"]["got"], miss["most"]["got"]) for miss in result.misses) == [
        ("inf negative", "high misplaced negated normal positive", 1),
        ("inf positive", "low misplaced negated negative normal", 1),
    ]


def test_inputs_follow_the_seed_only_in_a_long_run():
    def operand(**plan):
        seen = []
        adapter = type("Watched", (Plain,), {"replaced": {"tanh": lambda a: seen.append(a.tolist()) or np.tanh(a)}})
        run_trial(DeviceSession(adapter, Plan("host:0", **plan)), CASES["tanh/plain/float32/c_order"])
        return seen[0]

    assert operand(seed=1) == operand(seed=2)
    assert operand(seed=1, varies=True) != operand(seed=2, varies=True)


def overwrites(a, b):
    b[...] = 0
    return np.maximum(a, b)


def sorts_by_bits(a, axis):
    """As a radix sort does, for which a NaN with its sign set is the least of all."""
    return np.take_along_axis(a, np.where(np.isnan(a) & np.signbit(a), -np.inf, a).argsort(axis), axis)


def refuses(a):
    raise NotImplementedError("not today")


@pytest.mark.parametrize(
    ("name", "planted", "said"),
    [
        ("floor/plain/float32/c_order", {"floor": np.trunc}, "elements differ"),
        ("rint/plain/float32/special", {"rint": reference.function("round")}, "got 1.0, expected 0.0"),
        ("exp/plain/float64/c_order", {"exp": lambda a: np.exp(a.astype("f4")).astype("f8")}, "elements differ"),
        ("exp/plain/float32/special", {"exp": lambda a: np.nan_to_num(np.exp(a))}, "expected nan"),
        ("exp/plain/float32/c_order", {"exp": lambda a: np.exp(a.astype("f8"))}, "got float64"),
        ("max/plain/int64/c_order", {"max": lambda a: a.astype("f8").max().astype("i8")}, "elements differ"),
        ("max/one_sign/float32/c_order", {"max": lambda a: a.max(initial=0)}, "got 0.0"),
        ("maximum/plain/uint8/c_order", {"maximum": lambda a, b: np.maximum(a.view("i1"), b.view("i1"))}, "got int8"),
        ("vdot/complex/complex64/c_order", {"vdot": np.dot}, "elements differ"),
        ("ravel/plain/float32/fortran", {"ravel": lambda a: a.ravel("K")}, "elements differ"),
        ("copy/is_new/float32/c_order", {"copy": lambda a: a}, "the memory of `a`"),
        ("fill/plain/float32/steps", {"filled": lambda a, s: (a.base.fill(s), a)[1]}, "the memory of `a`"),
        ("maximum/plain/float32/c_order", {"maximum": overwrites}, "`maximum(a, b)`"),
        ("sort/plain/float32/special", {"sort": sorts_by_bits}, "got nan"),
        ("argmax/plain/float32/special", {"argmax": lambda a, **axis: np.nan_to_num(a).argmax(**axis)}, "differ"),
        ("any/one/float32/fractions", {"any": lambda a: a.astype(int).any()}, "got False"),
        ("tanh/plain/float32/near_zero", {"tanh": lambda a: 2 / (1 + np.exp(-2 * a)) - 1}, "from a = "),
        ("max/plain/float32/edges", {"max": lambda a: np.delete(a, 256).max()}, "got 1.0, expected 3.0"),
        ("min/axis/float32/edges", {"min": lambda a, axis: a[:, :256].min(axis)}, "got 3.0, expected 1.0"),
    ],
)
def test_a_planted_bug_is_wrong_data_even_in_what_is_not_declared(name, planted, said):
    assert result_of(name).status == "pass"
    result = result_of(name, **planted)
    assert (result.status, result.symptom) == ("fail", "wrong-data")
    assert said in result.message
    if "got float64" not in said:
        assert result_of(name, {}, **planted).symptom == "wrong-data"


def test_the_first_wrong_element_comes_with_its_operands():
    result = result_of("maximum/plain/int8/special", maximum=lambda a, b: np.where(b == 127, a, np.maximum(a, b)))
    assert "got -128, expected 127, from a = -128, b = 127" in result.message


@pytest.mark.parametrize(
    ("layout", "is_wrong"), [("c_order", True), ("special", False)], ids=["truncation shows", "exact values pass"]
)
def test_a_narrow_float_is_converted_by_the_binding_and_held_to_its_own_precision(layout, is_wrong):
    def narrowing(convert):
        return {
            "dtype": lambda name: name if name == "bfloat16" else np.dtype(name),
            "astype": lambda a, to: convert(a) if isinstance(to, str) else a.astype(to),
        }

    def to_even(a):
        bits = a.view(np.uint32)
        return np.where(np.isnan(a), a, ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32))

    name = f"upload/plain/bfloat16/{layout}"
    assert result_of(name).status == "unsupported"
    assert result_of(name, **narrowing(to_even)).status == "pass"
    truncated = result_of(name, **narrowing(lambda a: (a.view(np.uint32) & 0xFFFF0000).view(np.float32)))
    assert truncated.status == ("fail" if is_wrong else "pass")


def check_small(label, layout, **replaced):
    """A row for more than 2^32 elements, where offsets overflow at 2^22 and 2^23."""
    session = DeviceSession(type("Planted", (Plain,), {"replaced": replaced}), Plan("host:0"))
    instance = CASES["add/arrays/uint8/huge_line"]
    extents = huge.Extents(2902, 2900, (1 << 22, 1 << 23)) if replaced else huge.Extents(66, 68, (1 << 11, 1 << 12))
    huge.HugeSample(label, f"huge_{layout}", extents).check(Case(session, instance, instance.parameters))


def test_the_huge_rows_expect_what_numpy_gives():
    for label, row in huge.ROWS_BY_LABEL.items():
        for layout in row.layouts.split():
            check_small(label, layout)


def stops_at_the_limit(function):
    def planted(*arguments, **keywords):
        result = function(*arguments, **keywords)
        result.reshape(-1)[1 << 23 :] = 0
        return result

    return planted


@pytest.mark.parametrize(
    ("label", "layout", "planted"),
    [
        ("arange", "line", {"arange": stops_at_the_limit(np.arange)}),
        ("cumulative_sum/axis", "square", {"cumulative_sum": stops_at_the_limit(np.cumsum)}),
        ("cumulative_sum/first_axis", "wide", {"cumulative_sum": stops_at_the_limit(np.cumsum)}),
        ("argmax", "line", {"argmax": lambda a: a.argmax() % (1 << 23)}),
    ],
)
def test_a_huge_row_sees_an_offset_that_overflows(label, layout, planted):
    with pytest.raises(Mismatch):
        check_small(label, layout, **planted)


def test_a_result_that_cannot_be_read_hides_no_wrong_one():
    class Blind(Plain):
        replaced = {"triu": np.tril, "tril": lambda a: memoryview(np.tril(a))}

        def download(self, array):
            return self.lacks("this") if isinstance(array, memoryview) else np.array(array)

    result = run_trial(DeviceSession(Blind, Plan("host:0")), CASES["triangles/plain/float32/offset"]).result
    assert result.symptom == "wrong-data"


def test_a_refusal_fails_only_what_is_declared():
    name = "floor/plain/float32/c_order"
    assert result_of(name, floor=refuses).symptom == "error"
    for documented in ({}, {"iu": "floor"}, {"f": "* !floor/pl*"}):
        assert result_of(name, documented, floor=refuses).status == "unsupported"


def only_dense_floats(host):
    if host.dtype != np.float32 or not host.flags.c_contiguous:
        raise ValueError("only float32 in C order")
    return np.array(host)


def cannot_view(*arguments):
    raise ValueError("no views")


@pytest.mark.parametrize(
    ("layout", "method", "limited"),
    [
        ("fortran", "upload", lambda host: only_dense_floats(host.T)),
        ("fortran", "transpose", cannot_view),
        ("steps", "index", cannot_view),
    ],
)
def test_a_layout_that_cannot_be_made_fails_only_if_it_is_declared(layout, method, limited):
    for layouts, status in ((EVERY_LAYOUT, "fail"), (Binding.layouts, "unsupported")):
        adapter = type("Limited", (Plain,), {method: staticmethod(limited), "layouts": layouts})
        result = run_trial(DeviceSession(adapter, Plan("host:0")), CASES[f"add/arrays/float32/{layout}"]).result
        assert result.status == status, result.message


def test_a_binding_of_floats_is_not_held_to_arrays_of_bytes():
    adapter = type("Floats", (Plain,), {"upload": staticmethod(only_dense_floats), "documented": {"f": "add"}})
    result = run_trial(DeviceSession(adapter, Plan("host:0")), CASES["add/arrays/float32/c_order"]).result
    assert result.status == "pass"


def test_a_name_that_the_adapter_lacks_is_no_refusal():
    result = result_of("floor/plain/float32/c_order", {}, floor=lambda a: numpy.floor(a))  # noqa: F821
    assert (result.status, result.exception) == ("fail", "NameError")


@needs_pyopencl
def test_the_reported_defects_of_pyopencl_show_in_the_quick_tier(command):
    chosen = ["add/arrays/float32/*order*", "subtract/arrays/uint32/c_order"]
    run = command.check("--binding=pyopencl", *(f"--filter=operators/{one}" for one in chosen))
    failed = {name for name, status in run.statuses.items() if status == "fail"}
    expected = {"operators/add/arrays/float32/mixed_orders"}
    if not np.__version__.startswith("1."):
        expected.add("operators/subtract/arrays/uint32/c_order")
    assert failed == expected
    assert {finding["blame"] for finding in run.findings} == {"binding"}
