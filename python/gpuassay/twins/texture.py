"""Textures, against a host sampler."""

from typing import Any

import numpy as np

import gpuassay as ga
from gpuassay.bindings import Sampling
from gpuassay.bindings.source import shipped
from gpuassay.harness import Case, Grid, expect_error, twin
from gpuassay.twins.sampler import Sampler

READERS = shipped("textures.cl")
READS = 1024
SHAPES = {"linear": (101,), "2d": (7, 11), "3d": (3, 5, 7)}
FORMATS = [
    *["int8", "uint8", "int16", "uint16", "int32", "uint32"],
    *["snorm8", "unorm8", "snorm16", "unorm16", "float16", "float32"],
]
SAMPLERS = {
    "kind": ["2d", "3d"],
    "filter": ["nearest", "linear"],
    "address": ["clamp", "border", "clamp_normalized", "border_normalized", "wrap_normalized", "mirror_normalized"],
}


class Probe:
    """Random texels, and reads of them. Axes that a grid lacks mean 2D float32, one channel, nearest and clamped."""

    def __init__(self, case: Case) -> None:
        self.case = case
        choose = case.parameters.get
        address, _, normalized = choose("address", "clamp").partition("_")
        channels = int(choose("channels", "1"))
        texel = choose("format", "float32")
        self.sampling = Sampling(channels, "norm" in texel, bool(normalized), choose("filter", "nearest"), address)
        shape = SHAPES[choose("kind", "2d")] + (channels,) * (channels > 1)
        self.texels = case.inputs.values(texel.replace("snorm", "int").replace("unorm", "uint"), shape)
        self.sampler = Sampler(self.texels, self.sampling)
        self.coordinates = self.sampler.draw_coordinates(case.inputs, READS)

    def texture(self, data: Any) -> Any:
        return self.case.binding.texture(data, self.sampling)

    def expect_shown_by(self, texture: Any, channels: int | None = None) -> None:
        """Compares the channels that the texture has, unless more are named."""
        case, dtype = self.case, self.sampler.read_dtype
        out = case.output(dtype, (READS, 4))
        coordinates = case.upload(self.coordinates)
        case.launch(READERS, f"read_{len(self.sampler.extents)}d_{dtype}", READS, out, coordinates, texture)
        compared = np.s_[:, : channels or self.sampling.channels]
        exact = self.sampler.sample(self.coordinates)[compared]
        case.expect_near(case.download(out)[compared], dtype, exact, self.sampler.bound(case.device.filter_weight_bits))


@twin(
    "texture",
    Grid()
    .quick(kind=["2d"], format=FORMATS, channels=[1, 4])
    .quick(kind=SHAPES, format=["float32"], channels=[1, 2, 4])
    .full(kind=SHAPES, format=FORMATS, channels=[1, 2, 4]),
)
def format_(case: Case) -> None:
    probe = Probe(case)
    probe.expect_shown_by(probe.texture(probe.texels))


@twin(
    "texture",
    Grid()
    .quick(**SAMPLERS, format=["float32"], channels=[4])
    .full(**SAMPLERS, format=["float32", "unorm8", "snorm16"], channels=[1, 4]),
)
def sampler(case: Case) -> None:
    probe = Probe(case)
    probe.expect_shown_by(probe.texture(probe.texels))


@twin("texture", Grid().quick(kind=["2d", "3d"], order=["c", "fortran"]))
def from_device_array(case: Case) -> None:
    probe = Probe(case)
    array = case.upload(probe.texels.copy("C" if case.parameters["order"] == "c" else "F"))
    probe.expect_shown_by(probe.texture(array))


@twin("texture")
def fortran_order(case: Case) -> None:
    probe = Probe(case)
    probe.expect_shown_by(probe.texture(np.asfortranarray(probe.texels)))


@twin("texture", Grid().quick(format=["uint8"]))
def padded_rows(case: Case) -> None:
    probe = Probe(case)
    rows = case.inputs.values(np.uint8, (7, 16))[:, :11]
    rows[...] = probe.texels
    probe.expect_shown_by(probe.texture(rows))


@twin("texture", Grid().quick(kind=["linear"], start=[0, 1, 256]))
def follows_its_array(case: Case) -> None:
    probe = Probe(case)
    start = case.number("start")
    view = case.binding.index(case.upload(case.inputs.values(np.float32, 500)), np.s_[start : start + 101])
    texture = probe.texture(view)
    case.binding.set(view, probe.texels)
    probe.expect_shown_by(texture)


@twin("texture", Grid().quick(format=["float32", "int32"], address=["clamp", "border"]))
def missing_channels(case: Case) -> None:
    case.require(case.device.fills_missing_channels, "a specification of what missing channels read as")
    probe = Probe(case)
    probe.expect_shown_by(probe.texture(probe.texels), channels=4)


@twin("texture")
def two_in_one_kernel(case: Case) -> None:
    first = case.inputs.values(np.float32, (5, 8))
    second = case.inputs.values(np.float32, (8, 5))
    out = case.output(np.float32, (5, 8))
    textures = [case.binding.texture(texels, Sampling()) for texels in (first, second)]
    case.launch(READERS, "add_two", (8, 5), out, *textures)
    case.expect_equal(out, np.add(first, second.T, dtype=np.float32))


@twin("texture")
def float64(case: Case) -> None:
    case.require(case.device.float64, "float64")
    host = case.inputs.values(np.float64, 256)
    texture = case.binding.texture(case.upload(host), Sampling())
    out = case.output(np.float64, 256)
    case.launch(READERS, "fetch_doubles", 256, out, texture)
    case.expect_equal(out, host)


@twin("texture")
def refusals(case: Case) -> None:
    case.require(case.context.device.max_texture_2d > 0, "textures")
    texture = case.context.texture
    # Without this format the case is unsupported, and driver/required_formats fails.
    texture(np.zeros((4, 4, 4), np.uint8), 4)
    square = np.zeros((4, 4), np.uint8)
    expect_error(ga.Unsupported, lambda: texture(np.zeros((4, 4, 3), np.uint8), 3), "3 uint8", "4 uint8 channels work")
    expect_error(ga.ArgumentError, lambda: texture(square, filter="linear"), "linear filter")
    expect_error(ga.ArgumentError, lambda: texture(square, address="wrap"), "normalised coordinates")
    expect_error(ga.ArgumentError, lambda: texture(square, channels=2), "last axis")
    expect_error(ga.ArgumentError, lambda: texture(square[:, :0]))
    floats = case.context.empty(4, np.float32)
    flat = texture(np.zeros((4, 4, 4), np.float32), channels=4)
    expect_error(
        ga.ArgumentError, lambda: case.launch(READERS, "read_3d_float32", 1, floats, floats, flat), "3D texture"
    )
