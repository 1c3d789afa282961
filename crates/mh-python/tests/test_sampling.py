"""Draws, ArviZ, and densities written in Python."""

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mh

Y = np.array([1.0, 2.5, 0.5, 4.0, 3.0, 2.0])


@pytest.fixture(scope="module")
def fit():
    return mh.sample(
        ["a ~ normal(0, 5)", "z ~ normal(0, 1)", "y ~ normal(a[g], 1)"],
        variables={"a": {"size": "g"}, "z": {"size": 3}},
        data={"y": Y, "g": ["n, e", "s"] * 3},
        estimate={"gap": "a[2] - a[1]"},
    )


def is_near(estimate, truth):
    return abs(estimate["mean"] - truth) < 4 * estimate["se"]


def test_draws_have_their_variables_shapes(fit):
    chains, draws = fit.draws["gap"].shape
    assert fit.draws["a"].shape == (chains, draws, 2)
    assert fit.draws["z"].shape == (chains, draws, 3)
    assert np.allclose(fit.draws["gap"], fit.draws["a"][..., 1] - fit.draws["a"][..., 0])


def test_arviz_gets_labels_and_the_likelihood(fit):
    data = fit.to_arviz(log_likelihood=True)
    assert "a[n, e]" in arviz.summary(data).index
    expected = stats.norm.logpdf(Y, fit.draws["a"][..., [0, 1] * 3])
    assert np.allclose(data.log_likelihood["y"], expected)
    assert np.isfinite(arviz.loo(data, pointwise=True).pareto_k).all()


@pytest.mark.filterwarnings("error::UserWarning")
def test_arviz_gets_the_samplers_statistics():
    fit = mh.sample("-sum(x^2) / 2", variables={"x": {"size": 3}}, method="hmc", ess=1000)
    statistics = fit.to_arviz().sample_stats
    assert np.allclose(statistics["lp"], -(fit.draws["x"] ** 2).sum(axis=-1) / 2)
    assert statistics["diverging"].dtype == bool and not statistics["diverging"].any()


def test_a_stan_program_keeps_its_matrices_and_its_log_lik():
    program = """
        data { matrix[2, 3] centre; vector[6] y; }
        parameters { matrix[2, 3] m; }
        model { to_vector(m) ~ normal(to_vector(centre), 0.01); }
        generated quantities { vector[6] log_lik; for (i in 1:6) log_lik[i] = -y[i] * m[1, 2]; }
    """
    centre = np.arange(6.0).reshape(2, 3)
    fit = mh.sample(stan=program, data={"centre": centre, "y": Y}, ess=1000)
    assert np.allclose(fit.draws["m"].mean(axis=(0, 1)), centre, atol=0.01)
    log_lik = fit.to_arviz(log_likelihood=True).log_likelihood["log_lik"]
    assert np.allclose(log_lik, -Y * fit.draws["m"][..., 0, 1, None])


def test_a_stan_program_takes_a_frame_beside_a_dict():
    program = """
        data { int N; vector[N] y; array[N] int k; real width; }
        parameters { real mu; }
        model { mu ~ normal(sum(y) + sum(k), width); }
    """
    data = [pd.DataFrame({"y": [0.5, 1.0], "k": [3, 4]}), {"width": 0.01}]
    fit = mh.sample(stan=program, data=data, ess=1000)
    assert fit.draws["mu"].mean() == pytest.approx(8.5, abs=0.01)


def test_a_python_density_is_sampled_within_its_bounds():
    def log_p(x):
        assert x.ndim == 2 and (x[:, 1] >= 0).all()
        return -0.5 * (x[:, 0] - 3) ** 2 - x[:, 1]

    # The columns come in the order of the dict, which here is not that of the alphabet.
    summary = mh.sample(log_p, variables={"z": {}, "wait": {"min": 0}}).summary()
    assert is_near(summary["z"], 3) and is_near(summary["wait"], 1)
    # The test can tell a density that is wrong by a tenth.
    wrong = mh.sample(lambda x: 1.1 * log_p(x), variables={"z": {}, "wait": {"min": 0}})
    assert not is_near(wrong.summary()["wait"], 1)


def test_a_density_may_keep_scratch_space():
    y = np.random.default_rng(1).normal(3, 1, 500)
    scratch = np.empty((32, len(y)))

    def log_p(x):
        residuals = np.subtract(y, x, out=scratch[: len(x)])
        return -0.5 * np.square(residuals, out=residuals).sum(axis=1)

    fit = mh.sample(log_p, dimension=1)
    afresh = mh.sample(lambda x: -0.5 * np.square(y - x).sum(axis=1), dimension=1)
    assert fit.trusted and np.array_equal(fit.draws["x"], afresh.draws["x"])


def test_a_gradient_is_used():
    centre, calls = np.arange(4.0), []

    def gradient(x):
        calls.append(len(x))
        return centre - x

    def log_p(x):
        return -0.5 * ((x - centre) ** 2).sum(axis=1)

    fit = mh.sample(log_p, dimension=4, gradient=gradient, method="hmc", ess=2000)
    assert calls and not fit.warnings
    assert all(map(is_near, fit.summary().values(), centre))


def test_an_exception_in_a_density_reaches_the_caller_intact():
    exception = KeyError("mine")

    def log_p(x):
        raise exception

    with pytest.raises(KeyError) as caught:
        mh.sample(log_p, dimension=2)
    assert caught.value is exception
    assert caught.traceback[-1].name == "log_p"


def test_a_density_of_one_point_is_refused():
    with pytest.raises(mh.InputError, match="axis=1"):
        mh.sample(lambda x: -np.sum(x**2), dimension=3)


def test_an_untrusted_result_warns_at_the_call():
    with pytest.warns(mh.UntrustedWarning, match="effective draws") as caught:
        fit = mh.sample("-x^2", variables={"x": {}}, steps=5, chains=2)
    assert not fit.trusted and caught[0].filename == __file__


def test_results_are_saved_loaded_and_merged(tmp_path):
    fits = [mh.sample("-x^2", variables={"x": {}}, steps=500, seed=seed) for seed in (1, 2)]
    fits[0].save(tmp_path)
    assert mh.load(tmp_path).summary() == fits[0].summary()
    merged = mh.merge([tmp_path, fits[1]])
    assert merged.seeds == [1, 2] and merged.draws["x"].size == 2 * fits[0].draws["x"].size


def test_users_text_stays_text_in_a_notebook():
    fit = mh.sample("-x^2", variables={"x": {}}, title='"><script>')
    assert '"><script>' in repr(fit) and "<script>" not in fit._repr_html_()
