//! Means, with their table, plots and draws.

use std::io;

use mh_continuous::Sampled;
use mh_core::quantile;
use rayon::prelude::*;

use super::csv::Csv;
use super::description::Description;
use super::grid::Grid;
use super::plot::{Axis, Bins, Plot, Series, Shape, Style};
use super::show::{File, Show};
use super::stan_csv;
use crate::file_names::DRAWS;
use crate::result::{Draws, Estimate, Report, Sample};
use crate::{digits, text};

/// Only the first quantities are plotted. Every chain is shown, but only a few are traced.
const PLOTTED_QUANTITIES: usize = 40;
const TRACED_CHAINS: usize = 4;
const SMALL_BINS: usize = 16;
const LARGE_BINS: usize = 40;
const MOST_LAGS: usize = 30;
const LISTED_TERMS: usize = 12;
const LONGEST_TERM: usize = 60;
const HOW_TO_READ: &str =
    "mean, sd and the quantiles describe the posterior; mcse, ess and R-hat, only the computation.";

impl Show for Sample {
    fn describe(&self, _: &Report) -> Description {
        let mut description = Description::new(headline(&self.estimates));
        if let Some(states) = self.states {
            let states = digits::counted(states, "state");
            description.fact("method", format!("an exact sum over {states}"));
        } else if let Some(method) = &self.method {
            description.fact("method", method);
        }
        if let Some(divergences) = self.divergences {
            description.fact("divergences", digits::count(divergences));
        }
        if let Some((log_evidence, se)) = self.log_evidence.zip(self.log_evidence_se) {
            description.fact("log evidence", digits::with_error(log_evidence, se));
        }
        if let Some(terms) = &self.prior_terms {
            description.fact("taken as prior", listed(terms));
        }
        let mut table = table(&self.estimates);
        if let Some(draws) = &self.draws {
            let histogram = |quantity| {
                let bins = Bins::count(draws.column(quantity), SMALL_BINS);
                bins.iter().flat_map(|bins| &bins.heights).map(|&count| count as u32).collect()
            };
            table.histograms = (0..table.rows.len()).into_par_iter().map(histogram).collect();
        }
        description.grid(table);
        description
    }

    fn plots(&self, _: &Report) -> Vec<Plot> {
        self.draws.as_ref().map_or(Vec::new(), |draws| plots(&self.estimates, draws))
    }

    fn files<'a>(&'a self, _: &Report) -> Vec<File<'a>> {
        let file = |draws| File::csv(DRAWS, move |csv| write_draws(csv, &self.estimates, draws));
        let for_stan = self.draws.iter().filter(|_| self.has_stan_csv);
        let for_stan = for_stan.flat_map(|draws| stan_csv::files(&self.estimates, draws));
        self.draws.iter().map(file).chain(for_stan).collect()
    }
}

fn headline(estimates: &[Estimate]) -> String {
    let mean = |Estimate { name, mean, se, .. }: &Estimate| {
        format!("{name} = {}", digits::with_error(*mean, *se))
    };
    match estimates {
        [only] if only.mean.is_nan() && only.q50.is_finite() => {
            format!(
                "Median of {} = {}",
                only.name,
                digits::rounded(only.q50, (only.q95 - only.q5) / 10.0)
            )
        }
        [only] => format!("Mean of {} (mcse)", mean(only)),
        [first, second] if !(first.mean + second.mean).is_nan() => {
            format!("Means: {}, {} (mcse)", mean(first), mean(second))
        }
        _ => format!("Means of {}", digits::counted(estimates.len(), "quantity")),
    }
}

/// The first few of a prior's terms. The JSON has them all, in full.
fn listed(terms: &[String]) -> String {
    let shown = terms.iter().take(LISTED_TERMS).map(|term| text::clipped(term, LONGEST_TERM));
    let shown = shown.collect::<Vec<_>>().join("; ");
    match terms.len() {
        0 => "no term, so it is flat".to_owned(),
        1..=LISTED_TERMS => shown,
        count => format!("{shown}; and {} more", digits::count(count - LISTED_TERMS)),
    }
}

fn table(estimates: &[Estimate]) -> Grid {
    let is_exact =
        estimates.iter().all(|estimate| estimate.low == estimate.high && estimate.ess.is_none());
    let row = |estimate: &Estimate| {
        let &Estimate { mean, se, sd, q5, q95, ess, rhat, .. } = estimate;
        // A heavy tail inflates `sd`, but not the distance between quantiles.
        let spread = if q95 > q5 { sd.min(q95 - q5) } else { sd };
        let quantile = |value: f64| {
            if value.fract() == 0.0 || is_exact {
                digits::short(value, if is_exact { 6 } else { 15 })
            } else {
                digits::rounded(value, spread / 10.0)
            }
        };
        let mut cells = vec![estimate.name.clone(), digits::rounded(mean, se)];
        cells.extend((!is_exact).then(|| digits::significant(se, 2)));
        cells.push(digits::significant(sd, 3));
        cells.extend(quantiles(estimate).into_iter().map(|(_, value)| quantile(value)));
        if !is_exact {
            cells.push(ess.map_or("–".into(), |ess| digits::count(ess as u64)));
            cells.push(rhat.map_or("–".into(), |rhat| format!("{rhat:.3}")));
        }
        cells
    };
    let of_chains =
        |names: &'static [&str]| names.iter().filter(|_| !is_exact).map(|it| it.to_string());
    let mut header = vec![String::new(), "mean".into()];
    header.extend(of_chains(&["mcse"]).chain(["sd".into()]));
    header.extend(
        estimates.iter().take(1).flat_map(quantiles).map(|(percent, _)| format!("{percent}%")),
    );
    header.extend(of_chains(&["ess", "R-hat"]));
    Grid {
        note: (!is_exact).then_some(HOW_TO_READ),
        ..Grid::new("", header, estimates.iter().map(row))
    }
}

/// Each percentage and its quantile, in increasing order.
fn quantiles(estimate: &Estimate) -> Vec<(f64, f64)> {
    let mut all = vec![(5.0, estimate.q5), (50.0, estimate.q50), (95.0, estimate.q95)];
    all.extend(&estimate.quantiles.0);
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all
}

fn plots(estimates: &[Estimate], draws: &Draws) -> Vec<Plot> {
    let mut plots = Vec::new();
    let varying = estimates.iter().enumerate().filter(|(_, estimate)| estimate.sd != 0.0);
    let plotted: Vec<_> =
        varying.map(|(index, estimate)| (index, &estimate.name)).take(PLOTTED_QUANTITIES).collect();
    if let [(first, x), (second, y), ..] = plotted[..] {
        let pairs = draws.column(first).iter().zip(draws.column(second));
        let points: Vec<_> = pairs.map(|(&x, &y)| [x, y]).collect();
        let marked = Vec::from_iter(diverged(draws).map(|row| points[row]));
        let key = if marked.is_empty() { "" } else { ", with divergences in orange" };
        let title = format!("Joint draws of {x} and {y}{key}");
        plots.push(Plot::scatter(title, [x, y].map(Axis::linear), &points, &marked));
    }
    for (quantity, name) in plotted {
        let has_chains = estimates[quantity].se != 0.0;
        let panels = [
            has_chains.then(|| trace(draws, quantity)),
            (has_chains && draws.chains() > TRACED_CHAINS).then(|| every_chain(draws, quantity)),
            histogram(draws, quantity),
            autocorrelation(draws, quantity).filter(|_| has_chains),
        ];
        plots.extend(panels.into_iter().flatten().map(|plot| plot.in_section(name)));
    }
    plots
}

/// The places in a column of the stored draws from which a trajectory diverged.
fn diverged(draws: &Draws) -> impl Iterator<Item = usize> {
    let flags = draws.unreported(Sampled::DIVERGED).unwrap_or_default();
    (0..flags.len()).filter(|&row| flags[row] > 0.0)
}

/// The first chains, and those with the least and the greatest median, where a stray one would be.
fn trace(draws: &Draws, quantity: usize) -> Plot {
    let series = |chain| {
        let numbered = draws.chain(quantity, chain).iter().zip(1..);
        let points: Vec<_> = numbered.map(|(&value, draw)| [f64::from(draw), value]).collect();
        Series::line("", &points)
    };
    let median = |chain| quantile(draws.chain(quantity, chain).iter().copied(), 0.5);
    let medians = || (0..draws.chains()).map(|chain| (median(chain), chain));
    let by_median = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
    let outermost = medians().min_by(by_median).into_iter().chain(medians().max_by(by_median));
    let mut chains: Vec<usize> = outermost.map(|(_, chain)| chain).collect();
    chains.dedup();
    let others =
        Vec::from_iter((0..draws.chains()).filter(|it| !chains.contains(it)).take(TRACED_CHAINS));
    chains.extend(others);
    chains.truncate(TRACED_CHAINS);
    let title = format!("Trace of {}", digits::counted(chains.len(), "chain"));
    Plot::lines(
        title,
        Axis::linear("stored draw"),
        Axis::linear(""),
        chains.into_iter().map(series).collect(),
    )
}

/// Each chain's median, within its 5% and 95% points, and the draws at which it diverged.
fn every_chain(draws: &Draws, quantity: usize) -> Plot {
    let of_chain = |chain: usize| {
        let at = |share| quantile(draws.chain(quantity, chain).iter().copied(), share);
        let number = (chain + 1) as f64;
        ([number, at(0.5)], [number, at(0.05), at(0.95)])
    };
    // Thinning might drop the one chain that matters, so the series is made whole.
    let (points, band) = (0..draws.chains()).map(of_chain).unzip();
    let mut series = vec![Series { points, band, ..Series::line("", &[]) }];
    let mark = |row: usize| [(row / draws.per_chain() + 1) as f64, draws.column(quantity)[row]];
    let marks = Vec::from_iter(diverged(draws).map(mark));
    if !marks.is_empty() {
        series.push(Series { style: Style::Dots, ..Series::line("diverged", &marks) });
    }
    Plot::lines("Every chain: 5%, 50% and 95%", Axis::linear("chain"), Axis::linear(""), series)
}

fn histogram(draws: &Draws, quantity: usize) -> Option<Plot> {
    let values = draws.column(quantity);
    let mut bins = Bins::count(values, LARGE_BINS)?;
    bins.heights.iter_mut().for_each(|height| *height /= values.len() as f64);
    let (x, y) = (Axis::linear("value"), Axis::linear("share"));
    Some(Plot::new("Histogram", Shape::Columns { x, y, bins }))
}

fn autocorrelation(draws: &Draws, quantity: usize) -> Option<Plot> {
    let heights = draws.autocorrelation(quantity, MOST_LAGS)?;
    let bins = Bins { start: -0.5, width: 1.0, heights };
    let (x, y) = (Axis::linear("lag, in stored draws"), Axis::linear(""));
    Some(Plot::new("Autocorrelation", Shape::Columns { x, y, bins }))
}

fn write_draws(csv: &mut Csv, estimates: &[Estimate], draws: &Draws) -> io::Result<()> {
    let names = estimates.iter().map(|estimate| estimate.name.as_str());
    csv.row(["chain", "draw"].into_iter().chain(names))?;
    let chains = draws.superchains();
    let length = draws.chains() * draws.per_chain() / chains.max(1);
    for chain in 0..chains {
        for draw in 0..length {
            csv.number((chain + 1) as f64)?;
            csv.number((draw + 1) as f64)?;
            for quantity in 0..estimates.len() {
                csv.number(draws.column(quantity)[chain * length + draw])?;
            }
            csv.end_row()?;
        }
    }
    Ok(())
}
