"""Programs: building, binaries and the disk cache."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings.source import shipped
from gpuassay.harness import Case, expect, expect_error, twin
from gpuassay.twins.vocabulary import expect_refusal, of

ADDITION = shipped("addition.cl")


def expect_adds(case: Case, program: Any, amount: int, context: "ga.Context | None" = None) -> None:
    item = (case.upload if context is None else context.array)(of(np.int32, 100))
    case.binding.launch(case.binding.kernel(program, "add"), (1,), item)
    case.expect_equal(item, of(np.int32, 100 + amount))


def with_cache(case: Case, folder: str) -> "ga.Context":
    device = case.context.device
    return ga.Context(device, cache_dir=Path(folder, "cache"))


@twin("program")
def build_error(case: Case) -> None:
    source = "\n\nGA_KERNEL void f(int a) { undeclared_name; }"
    error = expect_error(ga.BuildError if case.is_own else Exception, lambda: case.binding.build(source))
    if case.is_own:
        complaint = next(line for line in str(error).splitlines() if "error" in line and "undeclared_name" in line)
        expect(str(error).count(complaint), 1)
    expect_adds(case, case.binding.build(ADDITION), 1)


@twin("program")
def flags(case: Case) -> None:
    # Other bindings leave the quoting of spaces to their users.
    amount = "(1 + 2)" if case.is_own else "1+2"
    expect_adds(case, case.binding.build("#warning only a warning\n" + ADDITION, [f"-DAMOUNT={amount}"]), 3)


@twin("program")
def quoted_folder(case: Case) -> None:
    with TemporaryDirectory(" headers") as folder:
        Path(folder, "amount.h").write_text("#define AMOUNT 5\n")
        expect_adds(case, case.context.program('#include "amount.h"\n' + ADDITION, flags=[f'-I"{folder}"']), 5)


@twin("program")
def long_kernel_name(case: Case) -> None:
    name = "k" * 300
    built = case.context.program(f"#define add {name}\n{ADDITION}")
    item = case.upload(of(np.int32, 100))
    case.context.load_program(built.binary).kernel(name)(1, item)
    case.expect_equal(item, of(np.int32, 101))


@twin("program")
def missing_kernel(case: Case) -> None:
    program = case.binding.build(ADDITION)
    item = case.upload(of(np.int32, 0))

    def use_it() -> None:
        case.binding.launch(case.binding.kernel(program, "subtract"), (1,), item)

    expect_refusal(case, "a missing kernel's name", use_it, "subtract", "it has add")


@twin("program")
def source_as_saved_on_windows(case: Case) -> None:
    expect_adds(case, case.context.program("\ufeff" + ADDITION.replace("\n", "\r\n")), 1)


@twin("program")
def binary_round_trip(case: Case) -> None:
    loaded = case.binding.reload(ADDITION)
    expect_adds(case, loaded, 1)
    if case.is_own:
        expect_error(ga.ArgumentError, lambda: loaded.kernel("add")(1, 5), "items", "device array")


@twin("program")
def damaged_binary(case: Case) -> None:
    binary = bytearray(case.context.program(ADDITION).binary)
    expect_error(ga.BuildError, lambda: case.context.load_program(binary[: len(binary) // 2]), "not an intact")
    binary[len(binary) // 2] ^= 1
    expect_error(ga.BuildError, lambda: case.context.load_program(binary), "not an intact")


@twin("program")
def cached(case: Case) -> None:
    with TemporaryDirectory() as folder:
        expect(with_cache(case, folder).program(ADDITION).from_cache, False)
        later = with_cache(case, folder)
        program = later.program(ADDITION)
        expect_adds(case, program, 1, later)
        expect_error(ga.ArgumentError, lambda: program.kernel("add")(1, 5), "items", "device array")
        expect_adds(case, later.program(ADDITION, flags=["-DAMOUNT=3"]), 3, later)


@twin("program")
def damaged_cache(case: Case) -> None:
    with TemporaryDirectory() as folder:
        context = with_cache(case, folder)
        context.program(ADDITION)
        entry = next(Path(folder, "cache").iterdir())
        half = entry.stat().st_size // 2
        os.truncate(entry, half)
        program = context.program(ADDITION)
        expect((program.from_cache, entry.stat().st_size > half), (False, True))
        expect_adds(case, program, 1, context)


@twin("program")
def changed_header(case: Case) -> None:
    with TemporaryDirectory() as folder:
        context = with_cache(case, folder)
        headers = Path(folder, "my headers")
        headers.mkdir()
        (headers / "outer.h").write_text('#include "inner.h"\n')
        for amount in (4, 5):
            (headers / "inner.h").write_text(f"#define AMOUNT {amount}\n")
            expect_adds(case, context.program('#include "outer.h"\n' + ADDITION, [headers]), amount, context)
