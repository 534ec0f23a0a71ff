"""One case of `operators`: each of its samples, through a binding and through NumPy."""

from gpuassay.harness.case import Case
from gpuassay.harness.expect import Mismatch
from gpuassay.harness.inputs import Inputs
from gpuassay.harness.misses import miss_of
from gpuassay.operators.entry import Entry
from gpuassay.operators.samples import draw_samples
from gpuassay.reproducers.reduction import Witness


def check(entry: Entry, case: Case) -> None:
    """The results must be NumPy's, and nothing else may change. What the adapter does not declare may be refused."""
    case.forgo_digest()
    witness = Witness(case)
    if witness.tries_candidate():
        return
    # Otherwise an error that needs a rare input would fail one run and not the next.
    inputs = case.inputs if case.session.plan.varies else Inputs(0, case.instance.name)
    failure = None
    only_elements_differ = True
    # Every sample is tried, so that a listed defect with one hides nothing with the next.
    for sample in draw_samples(
        inputs, entry, case.parameters["type"], case.parameters["operands"], case.session.scaled
    ):
        try:
            with witness.watching(sample):
                sample.check(case)
        except Mismatch as error:
            failure = failure or Mismatch(str(error))
            examples = [miss | {"example": f"{sample.subject} {miss['example']}"} for miss in error.misses]
            failure.misses += examples or [miss_of(str(error))]
            failure.largest_error = max(failure.largest_error, error.largest_error)
            only_elements_differ &= bool(error.misses)
        except Exception as error:
            if failure is None:
                raise
            failure.misses.append(miss_of(f"{type(error).__name__}: {error}"))
            only_elements_differ = False
    if failure:
        # A small error with one sample must not excuse another kind of failure with the next.
        if not only_elements_differ:
            failure.largest_error = 0
        raise failure
