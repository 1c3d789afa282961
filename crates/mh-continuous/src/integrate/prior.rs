//! The part of a prior whose integral must be found, for a model's evidence.

/// One of the factors whose product is a prior.
#[derive(Clone, Debug)]
pub struct PriorFactor {
    /// The numbers of the variables that it depends on.
    pub variables: Vec<usize>,
    /// The variable over whose whole range it integrates to 1, whatever the others are.
    pub density_of: Option<usize>,
}

impl PriorFactor {
    /// Which factors can be dropped, each with its variable, and leave the integral the same.
    ///
    /// A hierarchical prior is a funnel, which is hard to integrate. But it comes apart from the
    /// bottom: `theta ~ normal(mu, tau)` integrates to 1 over `theta`, whatever `mu` and `tau` are.
    ///
    /// ```
    /// use mh_continuous::integrate::PriorFactor;
    ///
    /// // `tau` is cut by a bound, so only the factors of `theta` and then `mu` go.
    /// let (mu, tau, theta) = (0, 1, 2);
    /// let factors = [
    ///     PriorFactor { variables: vec![mu], density_of: Some(mu) },
    ///     PriorFactor { variables: vec![tau], density_of: None },
    ///     PriorFactor { variables: vec![theta, mu, tau], density_of: Some(theta) },
    /// ];
    /// assert_eq!(PriorFactor::integrated_out(&factors), [true, false, true]);
    /// ```
    pub fn integrated_out(factors: &[Self]) -> Vec<bool> {
        let mut is_gone = vec![false; factors.len()];
        loop {
            let left = || (0..factors.len()).filter(|&at| !is_gone[at]);
            let is_mentioned_once = |variable: usize| {
                left().filter(|&at| factors[at].variables.contains(&variable)).count() == 1
            };
            match left().find(|&at| factors[at].density_of.is_some_and(is_mentioned_once)) {
                Some(leaf) => is_gone[leaf] = true,
                None => return is_gone,
            }
        }
    }
}
