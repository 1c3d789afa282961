//! Noticing an infinite variance: tails like `x^(-1/k)` have none once the shape `k` reaches 1/2.

/// The Pareto shape of the tail, if it is too heavy for an error bar. `distances` are from the
/// median, furthest first.
///
/// Three signs must agree, since each alone cries wolf. Hill's estimate is steady, but too high
/// for a merely skewed quantity. The generalised Pareto fit has no such bias, but is noisy. Both
/// mistake a small, distant mode for a tail, though its outermost draws lie close together.
pub(super) fn heavy_tail(distances: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let length = (3.0 * (distances.len() as f64).sqrt()).min(distances.len() as f64 / 5.0) as usize;
    let tail: Vec<f64> =
        distances.take(length + 1).take_while(|&distance| distance > 0.0).collect();
    if tail.len() < 50 {
        return None;
    }
    let shape = hill(&tail);
    let heavy = shape > 0.5 && hill(&tail[..tail.len() / 10]) > 0.12 && pareto_shape(&tail) > 0.33;
    heavy.then_some(shape)
}

/// The mean log-excess over the last value (Hill, 1975).
fn hill(tail: &[f64]) -> f64 {
    let last = tail.len() - 1;
    tail[..last].iter().map(|value| (value / tail[last]).ln()).sum::<f64>() / last as f64
}

/// The shape of a generalised Pareto fit to the excesses over the last value, by Zhang and
/// Stephens's (2009) average over a grid of rates, weighted by their profile likelihood.
fn pareto_shape(tail: &[f64]) -> f64 {
    let threshold = tail[tail.len() - 1];
    let excesses: Vec<f64> = tail.iter().map(|x| x - threshold).filter(|&x| x > 0.0).collect();
    let count = excesses.len() as f64;
    let quartile = excesses[excesses.len() * 3 / 4];
    let shape_at = |rate: f64| excesses.iter().map(|x| (-rate * x).ln_1p()).sum::<f64>() / count;

    let points = 30 + excesses.len().isqrt();
    let grid: Vec<(f64, f64)> = (0..points)
        .map(|point| {
            let offset = 1.0 - (points as f64 / (point as f64 + 0.5)).sqrt();
            let rate = 1.0 / excesses[0] + offset / (3.0 * quartile);
            let shape = shape_at(rate);
            (rate, count * ((-rate / shape).ln() - shape - 1.0))
        })
        .collect();
    let best = grid.iter().map(|point| point.1).fold(f64::NEG_INFINITY, f64::max);
    let (sum, total) = grid.iter().fold((0.0, 0.0), |(sum, total), (rate, log_likelihood)| {
        let weight = (log_likelihood - best).exp();
        (sum + weight * rate, total + weight)
    });
    shape_at(sum / total)
}
