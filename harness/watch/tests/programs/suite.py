"""A user's tests, which know nothing of gpuassay."""

import gc
import os
import subprocess
import sys

import pytest
import raw_opencl as cl

gc.disable()


class Array:
    def __init__(self, size):
        self.memory = None
        self.memory = cl.buffer(size)

    def __del__(self):
        if self.memory:
            cl.release(self.memory)


@pytest.fixture(scope="module")
def table():
    return Array(5)


@pytest.fixture
def scratch():
    return Array(30)


def test_tidy(table, scratch):
    Array(100)


def test_cycle():
    array = Array(2000)
    array.itself = array


def test_cycle_and_leak():
    array = Array(3000)
    array.itself = array
    cl.buffer(70)


def test_child():
    subprocess.run([sys.executable, "-Sc", "import raw_opencl; raw_opencl.buffer(400)"], check=True)


def test_fails():
    array = Array(9)
    assert array is None


def test_crashes():
    cl.buffer(50_000)
    os.abort()
