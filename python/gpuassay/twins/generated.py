"""The generated programs of arrays. Like `operators`, they have no C++ counterparts."""

from gpuassay.harness import Case, Grid, MiB, twin
from gpuassay.programs.draw import FIRST_FULL, check_drawn

PROGRAMS = (
    Grid(layer="binding", keeps_context=True, may_keep_memory=True, is_reducible=True, is_numbered=True)
    .quick(number=range(FIRST_FULL))
    .full(number=range(FIRST_FULL, 40))
    .needs(8 * MiB)
    .promised("Operations in a row give NumPy's results, whether they run one by one or are compiled together.")
)


@twin("generated", PROGRAMS)
def array(case: Case) -> None:
    case.forgo_digest()
    check_drawn(case, case.number("number"))
