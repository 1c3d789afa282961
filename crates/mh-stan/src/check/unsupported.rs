//! The functions of Stan's that this crate doesn't have, so that they aren't taken for slips.

use crate::error::{Mistake, mistake};
use crate::library::Builtin;

/// How their names begin, and what to do without them.
const MISSING: [(&[&str], &str); 5] = [
    (&["dae", "ode_adjoint"], "use `ode_bdf`, with `solve_newton` for any algebraic part"),
    (
        &["complex_", "to_complex", "get_real", "get_imag", "fft", "inv_fft", "polar", "conj"],
        "keep the real and imaginary parts in variables of their own",
    ),
    (
        &["svd", "singular_values", "eigenvalues", "eigenvectors", "eigendecompose", "qr"],
        "see whether `eigenvalues_sym`, `eigenvectors_sym`, `qr_thin_Q` or `qr_thin_R` serves",
    ),
    (&["target", "get_lp"], "add the terms up in a variable of your own"),
    (
        &[
            "bessel_",
            "beta_neg_binomial_",
            "csr_extract",
            "gaussian_dlm_obs_",
            "generalized_inverse",
            "hypergeometric_",
            "inv_inc_beta",
            "lambert_w",
            "laplace_",
            "modified_bessel_",
            "multi_gp_",
            "std_normal_log_qf",
            "trigamma",
            "wiener_",
            "yule_simon_",
        ],
        "write it in the `functions` block",
    ),
];

/// Why a name that the program doesn't define can't be called, if Stan may have it.
pub(super) fn unsupported(name: &str) -> Option<Mistake> {
    let has_density = |stem: &str| {
        ["lpdf", "lpmf"].iter().any(|it| Builtin::named(&format!("{stem}_{it}")).is_some())
    };
    let is_of_a_known_kind = name.rsplit_once('_').is_some_and(|(stem, ending)| {
        ["constrain", "unconstrain", "jacobian"].contains(&ending)
            || (["cdf", "lcdf", "lccdf", "rng"].contains(&ending) && has_density(stem))
    });
    let listed = MISSING.iter().find(|(starts, _)| starts.iter().any(|it| name.starts_with(it)));
    let remedy = listed.map(|entry| entry.1);
    let remedy = remedy.or(is_of_a_known_kind.then_some("write it in the `functions` block"))?;
    Some(mistake!(Unsupported, "`{name}` isn't supported").remedy(remedy))
}
