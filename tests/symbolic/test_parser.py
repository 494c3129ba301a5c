import pytest
import sympy

from geoclust import InputError
from geoclust.symbolic import parse_formula

x, k = sympy.symbols("x k", positive=True)
NAMES = {"x": x, "k": k}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x^k + 1", 2 * x**k + 1),
        ("-x^2", -(x**2)),
        ("x^-k^2", x ** -(k**2)),
        ("1/2/x*k - x - k", k / (2 * x) - x - k),
        ("0.1*x + 1e-3", x / 10 + sympy.Rational(1, 1000)),
        ("  exp(−x²)\n * ln(k)", sympy.exp(-(x**2)) * sympy.log(k)),
        (
            "Piecewise((x, 1 < x < k), (0, True))",
            sympy.Piecewise((x, (x > 1) & (x < k)), (0, True)),
        ),
        (" + ".join(["x"] * 1000), 1000 * x),
    ],
    ids=range(8),
)
def test_text_becomes_an_exact_formula(text, expected):
    assert parse_formula(text, NAMES) == expected


@pytest.mark.parametrize("name", ["gamma", "beta", "lambda", "E", "N", "S", "pi", "in", "µ"])
def test_a_declared_name_wins(name):
    assert parse_formula(f"{name} * gamma({name})", {name: k}) == k * sympy.gamma(k)


def test_the_symbols_of_an_expression_are_matched_by_name():
    assert parse_formula(0.5 * sympy.Symbol("x"), NAMES) == x / 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x.real", "not allowed"),
        ("[x][0]", "not allowed"),
        ("exp('x')", "not allowed"),
        ("exp(x=1)", "not allowed"),
        ("Exp(x)", "did you mean 'exp'"),
        ("k(x)", r"k\*\(\.\.\.\)"),
        ("x * rate", "undeclared name 'rate'"),
        ("2x", "Write each product with"),
        ("exp()", "Cannot read"),
        ("1/0", "no numeric value"),
        ("x * (x < 1)", "inside Piecewise"),
        ("9**9**9", "too large"),
        ("(2*x)**10**9", "too large"),
        ("exp(10**9 * log(9))", "too large"),
        ("exp(exp(exp(exp(9))))", "too large"),
        ("factorial(10**9)", "at most 1,000"),
        ("exp(" * 50 + "x" + ")" * 50, "40 deep"),
        ("-" * 5000 + "x", "40 deep"),
        ("x" + " " * 100_000, "100,000 characters"),
        (None, "NoneType"),
    ],
    ids=range(20),
)
def test_anything_else_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        parse_formula(text, NAMES)


def test_a_formula_runs_no_code(tmp_path):
    with pytest.raises(InputError):
        parse_formula(f"open({str(tmp_path / 'made')!r}, 'w')", NAMES)
    assert not list(tmp_path.iterdir())
