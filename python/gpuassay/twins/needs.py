"""What gpuassay's own twins cannot do without. Through an adapter that lacks it, they need no worker to say so."""

from fnmatch import fnmatchcase

from gpuassay.bindings.protocol import Binding
from gpuassay.harness.catalogue import Instance
from gpuassay.harness.session import NOT_OWN, is_own

METHODS = {
    "build": ("programs", "kernel/* program/* lifetime/* buffer/slice_in_kernel"),
    "texture": ("textures", "texture/*"),
    "scan": ("scans", "scan/*"),
    "reduce": ("reductions", "reduce/*"),
    "buffer": ("buffers", "headroom/*"),
}
"""For a method of Binding, the feature that it stands for, and the topics that need it."""

OWN_RUNTIME = "lifetime/exit_with_queued_work lifetime/use_after_fork"
"""The topics that need gpuassay's own binding, and would each start a worker of their own."""


def find_lack(adapter: type[Binding], instance: Instance) -> str:
    """Why the twin is unsupported through this adapter, if its class is enough to tell."""
    definition = instance.definition
    if definition.grid.layer:
        return ""

    def is_among(topics: str) -> bool:
        return any(fnmatchcase(f"{definition.group}/{definition.name}", topic) for topic in topics.split())

    for method, (feature, topics) in METHODS.items():
        if getattr(adapter, method) is getattr(Binding, method) and is_among(topics):
            return f"{adapter.__name__} does not offer {feature}"
    if is_among(OWN_RUNTIME) and not is_own(adapter):
        return NOT_OWN
    return ""
