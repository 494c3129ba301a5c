import pytest
import sympy
from sympy import Integer, oo

from geoclust.symbolic import Domain
from geoclust.symbolic.domains.maps import real_line_map


@pytest.mark.parametrize(
    ("domain", "point"),
    [
        (Domain("interval"), [-2]),
        (Domain("interval", Integer(1)), [3]),
        (Domain("interval", -oo, Integer(1)), [-4]),
        (Domain("interval", Integer(-1), Integer(5)), [2.5]),
        (Domain("circle", -sympy.pi, sympy.pi), [3]),
        (Domain("simplex"), [0.2, 0.3, 0.5]),
        (Domain("positive-definite"), [4, 1, 3, -1, 0.5, 2]),
    ],
)
def test_the_way_back_from_the_line_returns_the_point(domain, point):
    x, u = (
        sympy.symbols(f"x:{len(point)}"),
        sympy.symbols(f"u:{len(point) - (domain.shape == 'simplex')}"),
    )
    there, back = real_line_map(domain, x, u)
    free = [formula.subs(zip(x, point, strict=True)) for formula in there]
    assert [float(f.subs(zip(u, free, strict=True))) for f in back] == pytest.approx(point)
