"""The name under which `DeviceSession` was first released."""

from gpuassay.harness.session import DeviceSession as Station
from gpuassay.harness.session import Plan

__all__ = ["Plan", "Station"]
