//! Draws in CmdStan's format, which cmdstanpy, ArviZ and R's posterior read.

use std::io::{self, Write};

use mh_continuous::Sampled;
use serde_json::json;

use super::csv::Csv;
use super::show::File;
use crate::file_names::STAN_CSV;
use crate::result::{Draws, Estimate};

/// Those tools expect a few long chains, so the chains go end to end, in equal shares.
pub(super) fn files<'a>(estimates: &'a [Estimate], draws: &'a Draws) -> Vec<File<'a>> {
    let [names @ .., settings_name] = STAN_CSV;
    let count = names.len().min(draws.chains());
    let rows = draws.chains() * draws.per_chain() / count;
    let file =
        |number| File::new(names[number], move |out| write(out, estimates, draws, number, rows));
    let sample = json!({
        "num_samples": rows, "num_warmup": 0, "num_chains": count, "algorithm": { "value": "fixed_param" },
    });
    let settings = json!({
        "stan_major_version": "2", "stan_minor_version": "37", "stan_patch_version": "0",
        "model_name": "mh_model", "id": 1, "output": { "file": names[..count].join(",") },
        "method": { "value": "sample", "sample": sample },
    });
    (0..count)
        .map(file)
        .chain([File::new(settings_name, move |out| writeln!(out, "{settings:#}"))])
        .collect()
}

/// Only Stan's `fixed_param` has no step size and no metric to state, so it is written as that.
/// No draw's chance of acceptance is stored, so `accept_stat__` is NaN.
fn write(
    out: &mut dyn Write,
    estimates: &[Estimate],
    draws: &Draws,
    number: usize,
    rows: usize,
) -> io::Result<()> {
    let settings = [
        "stan_version_major = 2",
        "stan_version_minor = 37",
        "stan_version_patch = 0",
        "model = mh_model",
        "method = sample (Default)",
        "  sample",
        &format!("    num_samples = {rows}"),
        // No warm-up is written, but cmdstanpy 1 refuses a run that had none.
        "    num_warmup = 1",
        "    save_warmup = false (Default)",
        "    thin = 1 (Default)",
        "    adapt",
        "      engaged = false",
        "    algorithm = fixed_param",
        "    num_chains = 1 (Default)",
        &format!("id = {}", number + 1),
        "random",
        "  seed = 0",
        "num_threads = 1 (Default)",
    ];
    settings.iter().try_for_each(|line| writeln!(out, "# {line}"))?;
    let mut csv = Csv::new(out);
    let names = estimates.iter().map(|it| it.name.replace(['[', ','], ".").replace(']', ""));
    let [log_density, diverged] =
        [Sampled::LOG_DENSITY, Sampled::DIVERGED].map(|it| draws.unreported(it));
    let own = ["lp__", "accept_stat__"].into_iter().chain(diverged.map(|_| "divergent__"));
    csv.row(own.map(str::to_owned).chain(names))?;
    for row in number * rows..(number + 1) * rows {
        let values = (0..estimates.len()).map(|quantity| draws.column(quantity)[row]);
        let own = [log_density.map_or(f64::NAN, |all| all[row]), f64::NAN];
        for value in own.into_iter().chain(diverged.map(|all| all[row])).chain(values) {
            if value.is_nan() { csv.text("nan")? } else { csv.number(value)? }
        }
        csv.end_row()?;
    }
    csv.finish()?;
    writeln!(out, "# \n#  Elapsed Time: 0 seconds (Warm-up)")?;
    writeln!(out, "#                0 seconds (Sampling)\n#                0 seconds (Total)\n# ")
}
