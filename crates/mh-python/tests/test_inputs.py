"""Arrays and frames, in the forms that people have them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import mh

P = np.array([[0.5, 0.5, 0.0], [0.25, 0.25, 0.5], [0.0, 0.125, 0.875]])
STATIONARY = np.array([1, 2, 8]) / 11


def constant(formula, data, **keys):
    """The value of a formula of the data alone."""
    fit = mh.sample(
        "0", variables={"b": {"type": "bit"}}, estimate={"it": formula}, data=data, **keys
    )
    return fit.summary()["it"]["mean"]


@pytest.mark.parametrize(
    "column",
    [
        [1, 2, 4],
        (1.0, 2.0, 4.0),
        np.array([1, 2, 4], np.int8),
        np.array([1, 2, 4], ">f4"),
        np.array([4, 9, 2, 9, 1.0])[::-2],
        np.array([1, 2, 4], object),
        pd.Series([1, 2, 4], index=[7, 3, 5], dtype="Int64"),
        pl.Series([1, 2, 4]),
    ],
)
def test_a_column_in_any_layout(column):
    assert constant("dot(y, w)", {"y": column, "w": [100, 10, 1]}) == 124


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_missing_values_are_refused_unless_guarded(frame):
    data = frame({"y": [1.5, None, 2.0], "unused": [None, "text", None], "ok": [True, False, True]})
    assert constant("sum(if(is_na(y), 0, y)) + sum(ok)", data) == 5.5
    with pytest.raises(mh.InputError, match="`y`"):
        constant("sum(y)", data)


def test_a_column_longer_than_a_block_is_read_whole():
    rows = 200_001
    assert constant("sum(y)", pd.DataFrame({"y": np.arange(rows)})) == rows * (rows - 1) / 2


def test_a_masked_value_is_missing():
    assert constant("sum(is_na(y))", {"y": np.ma.array([1, 2, 3], mask=[0, 1, 0])}) == 1


def test_several_tables_may_differ_in_length(tmp_path):
    (tmp_path / "z.csv").write_text("z\n100\n")
    data = [pl.DataFrame({"x": [1, 2]}), {"y": [10, 20, 30], "n": 2}, tmp_path / "z.csv"]
    assert constant("sum(x) + sum(y) + n * sum(z)", data) == 263


def test_a_path_in_a_keyword_is_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").mkdir()
    config = "kind = 'integrate'\nintegrand = 'b * sum(y)'\nvariables.b = { type = 'bit' }"
    for name, text in {"old/sum.toml": config, "old/y.csv": "y\n1", "y.csv": "y\n2"}.items():
        (tmp_path / name).write_text(text)
    assert mh.run("old/sum.toml", data="y.csv").value == 2


def test_single_numbers_are_constants():
    assert constant("n * sum(y)", {"n": np.int64(3), "y": [1, 2]}) == 9
    assert constant("n * sum(y)", {"n": np.array(3.0), "y": [1, 2]}) == 9


@pytest.mark.parametrize(
    ("groups", "levels"),
    [
        (["b", "a", "b"], ["b", "a"]),
        (pd.Categorical(["b", "a", "b"], ["c", "a", "b"]), ["c", "a", "b"]),
        (pl.Series(["b", "a", "b"], dtype=pl.Enum(["a", "b"])), ["a", "b"]),
        (pl.Series(["b", "a", "b"], dtype=pl.Categorical), ["b", "a"]),
        (np.array([2**60 + 1, 2**60, 2**60 + 1]), [str(2**60), str(2**60 + 1)]),
    ],
)
def test_labels_name_the_elements(groups, levels):
    fit = mh.sample(
        ["a ~ normal(0, 100)", "y ~ normal(a[g], 0.1)"],
        variables={"a": {"size": "g"}},
        data={"g": groups, "y": [5, 9, 5]},
    )
    assert list(fit.summary()) == [f"a[{level}]" for level in levels]
    assert round(fit.summary()[f"a[{list(groups)[1]}]"]["mean"]) == 9


def test_a_missing_label_is_refused():
    data = pd.DataFrame({"g": pd.Categorical(["a", None]), "y": [1, 2]})
    with pytest.raises(mh.InputError, match="`g`"):
        mh.sample("y ~ normal(a[g], 1)", variables={"a": {"size": "g"}}, data=data)


@pytest.mark.parametrize(
    "matrix",
    [
        P.tolist(),
        np.asfortranarray(P),
        P.astype(np.float32),
        np.kron(P, np.ones((2, 2)))[::2, ::2],
        sparse.csc_array(P),
        sparse.coo_matrix(P),
        pd.DataFrame(P),
        pd.DataFrame(P, index=list("abc"), columns=list("abc")),
        pl.DataFrame(P, schema=list("abc")),
    ],
)
def test_a_matrix_in_any_layout(matrix):
    assert np.allclose(mh.chain(matrix).stationary, STATIONARY, rtol=1e-14)


def test_labelled_rows_are_matched_to_their_columns():
    shuffled = pd.DataFrame(P, index=list("abc"), columns=list("abc")).loc[["c", "a", "b"]]
    chain = mh.chain(shuffled)
    assert np.allclose(pd.Series(chain.stationary, chain.states)[list("abc")], STATIONARY)


@pytest.mark.parametrize("size", [3, 60])
def test_a_matrix_gives_what_its_file_does(size, tmp_path):
    """Rounded rows are rescaled, and few states have exact fractions."""
    weights = np.random.default_rng(size).uniform(1, 2, (size, size))
    matrix = np.round(weights / weights.sum(axis=1, keepdims=True), 4)
    pd.DataFrame(matrix).to_csv(tmp_path / "p.csv", header=False, index=False)
    typed, read = (mh.chain(it).to_dict() for it in (matrix, tmp_path / "p.csv"))
    for key in ("stationary", "warnings", "exact"):
        assert typed.get(key) == read.get(key)


def test_a_sparse_matrix_adds_up_its_repeats_and_is_left_as_it_was():
    repeats = sparse.csr_array(([0.5, 0.5, 1.0], [1, 1, 0], [0, 2, 3]), shape=(2, 2))
    assert mh.chain(repeats, states="ab").stationary.tolist() == [0.5, 0.5]
    assert repeats.nnz == 3


def test_a_dict_lists_entries_by_pair():
    best = mh.qubo({("a", "a"): -1, ("b", "b"): -2, ("a", "b"): 5})
    assert (best.variables, best.assignment.tolist()) == (["a", "b"], [0, 1])


def test_an_empty_triangle_of_costs_mirrors_the_other():
    costs = np.random.default_rng(2).integers(1, 99, (6, 6))
    upper = np.where(np.tri(6), np.nan, costs)
    assert mh.tour(upper).length == mh.tour(np.fmin(upper, upper.T)).length


def test_each_closed_class_has_a_row_over_all_the_states():
    chain = mh.chain([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]])
    assert chain.stationary.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert chain.first_passage[0][2] == np.inf


def test_no_step_is_counted_between_sequences():
    chain = mh.chain([list("aab"), list("ccc"), list("bb")], layout="sequence")
    assert chain.matrix == [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_optimisers_agree_with_trying_every_state(seed):
    q = np.random.default_rng(seed).integers(-9, 10, (3 + seed, 3 + seed))
    bits = (np.arange(2 ** len(q))[:, None] >> np.arange(len(q))) & 1
    for matrix in (q, sparse.csr_array(q)):
        best = mh.qubo(matrix)
        assert best.value == np.einsum("si,ij,sj->s", bits, q, bits).min()
        assert best.value == best.assignment @ q @ best.assignment
    upper = np.triu(q, 1)
    largest = np.einsum("sij,ij->s", bits[:, :, None] != bits[:, None, :], upper).max()
    assert {mh.maxcut(it).value for it in (upper, upper.T, upper + upper.T)} == {largest}


def test_a_tour_is_positions_into_its_input():
    costs = np.random.default_rng(1).integers(1, 99, (7, 7))
    route = mh.tour(costs, start=4)
    assert route.tour[0] == 4
    assert route.length == costs[route.tour, np.roll(route.tour, -1)].sum()
    cities = pd.DataFrame({"name": list("pqrs"), "x": [0, 3, 3, 0], "y": [0, 4, 0, 4]})
    route = mh.tour(cities, start="q")
    assert list(cities["name"][route.tour]) == route.to_dict()["tour"]


def test_a_position_is_not_taken_for_a_name():
    costs = pd.DataFrame(np.random.default_rng(1).integers(1, 99, (5, 5)))
    assert [mh.tour(costs, start=it).tour[0] for it in (2, "2")] == [2, 2]


def test_decimal_weights_add_up_exactly():
    assert mh.knapsack(np.array([1, 1, 1]), np.array([0.1, 0.2, 0.4]), 0.3).value == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mh.chain(np.ones((2, 3))), "square"),
        (lambda: mh.chain([[0.5, 0.4], [0.1, 0.9]]), "0.9"),
        (lambda: mh.chain([[np.nan, 1], [0.1, 0.9]]), "NaN|missing"),
        (lambda: mh.chain([[1], [0.5, 0.5]]), "real numbers"),
        (lambda: mh.chain([[1.1, -0.1], [0.5, 0.5]]), "row 1 and column 2"),
        (lambda: mh.chain(P, states="aab"), "repeated"),
        (lambda: mh.tour(np.ones((5, 3))), "shape"),
        (lambda: mh.tour(np.ones((5, 2)), start=-1), "position from 0"),
        (lambda: constant("sum(y)", pl.LazyFrame({"y": [1]})), "LazyFrame"),
        (lambda: mh.maxcut([[0, 1], [2, 0]]), "symmetric"),
        (lambda: mh.knapsack([1, 2], [1], 1), "one length"),
        (lambda: mh.knapsack(pd.DataFrame({"v": [None, 9], "w": [None, 1]}), None, 1), "1 of"),
        (lambda: mh.integrate("x + z", x=(0, 1)), "`z`"),
        (lambda: mh.sample("0", variables={"x": {"min": 0}}, sed=1), "`sed`"),
        (lambda: mh.sample("y ~ normal(x, 1)", variables={"x": {}}, data=[1, 2]), "list"),
        (lambda: constant("sum(y)", {"y": np.ones((2, 2))}), "one dimension"),
        (lambda: constant("sum(y)", [{"y": 1}, {"y": 2}]), "records"),
        (lambda: mh.run("absent.toml"), "no file"),
    ],
)
def test_bad_input_is_an_input_error(call, message):
    with pytest.raises(mh.InputError, match=message) as caught:
        call()
    assert isinstance(caught.value, ValueError)
