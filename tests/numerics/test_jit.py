"""The kernels that a second process compiles must be the ones that the first then asks for."""

import pytest

from physix.numerics.kernel import explicit_integrator as explicit
from physix.numerics.kernel import implicit_integrator as implicit
from physix.numerics.kernel import least_squares, machine
from physix.numerics.kernel.jit import declared_signature
from physix.search import warm_up
from physix.search.free import linearisation, subset_kernel

KERNELS = [
    explicit.integrate_explicit,
    implicit.integrate_implicit,
    least_squares.normal_equations,
    least_squares.damped_step,
    machine.evaluate_rows,
    linearisation.propagate,
    subset_kernel.score_additions,
]


@pytest.fixture(scope="module", autouse=True)
def _every_kernel_is_called():
    warm_up()


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_a_kernel_is_called_only_with_its_declared_types(kernel):
    assert kernel.signatures == [declared_signature(kernel)]
