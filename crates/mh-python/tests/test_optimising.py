"""Formulas and functions, at their best points."""

import pandas as pd
import pytest

import mh


def test_a_formula_is_minimised_within_its_ranges_and_conditions():
    best = mh.minimise("(x - 3)^2 + y", x=(-5, 2), y=[-9, 9], condition=("y >= x", "y <= 8"))
    assert best.trusted and best.value == pytest.approx(3, abs=1e-4)
    assert best.point == pytest.approx({"x": 2, "y": 2}, abs=1e-3)


def test_bits_are_chosen_from_a_frame():
    best = mh.maximise(
        "dot(benefit, x)",
        variables={"x": {"type": "bit", "size": "project"}},
        data=pd.DataFrame({"project": list("abc"), "benefit": [6, 10, 12], "cost": [1, 2, 3]}),
        condition="dot(cost, x) <= 5",
        estimate={"spent": "dot(cost, x)"},
    )
    assert (best.value, best.optimal, best.estimates) == (22, True, {"spent": 5})
    assert best.point["x"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(("aim", "sign"), [(mh.minimise, 1), (mh.maximise, -1)])
def test_a_function_gets_its_variables_in_order(aim, sign):
    best = aim(lambda p: sign * (1 + ((p - [1, -2]) ** 2).sum(axis=1)), z=(-5, 5), a=(-5, 5))
    assert best.value == pytest.approx(sign)
    assert best.point == pytest.approx({"z": 1, "a": -2}, abs=1e-3)


def test_an_exception_in_an_objective_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        mh.minimise(lambda x: 1 / 0, x=(0, 1))
