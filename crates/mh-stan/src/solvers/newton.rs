//! A root of f(y, θ) = 0, by Newton's steps, each halved until it lessens ‖f‖.
//!
//! By the implicit function theorem, ∂y/∂θ = −(∂f/∂y)⁻¹ ∂f/∂θ.

use mh_core::Lanes;

use super::field::{Field, Probe};
use super::linear::solve;
use super::steps::replace_where;
use crate::trace::Opaque;

/// Convergence is quadratic, so after a step of this relative size, what is left is rounding.
const LAST_STEP: f64 = 1e-9;
/// A step that still doesn't help once it is halved this often never will.
const MOST_HALVINGS: usize = 40;
/// For estimates of cost alone.
const USUAL_STEPS: usize = 8;

/// Its inputs are a guess and the parameters, and its outputs the root.
pub(crate) struct Root {
    pub(crate) field: Field,
    /// How near to zero ‖f‖ must come.
    pub(crate) tolerance: f64,
    pub(crate) most_steps: usize,
}

fn length(vector: &[Lanes]) -> Lanes {
    vector.iter().fold(Lanes::ZERO, |total, &x| total + x * x).map(f64::sqrt)
}

/// Replaces `right` by (∂f/∂y)⁻¹ times it.
fn divide(probe: &mut Probe<'_>, right: &mut [Lanes]) {
    let (len, mut jacobian) = (probe.len(), Vec::new());
    (0..len).for_each(|n| jacobian.extend(&probe.gradient(n)[..len]));
    solve(len, &mut jacobian, right);
}

impl Opaque for Root {
    fn evaluate(&self, inputs: &[Lanes], root: &mut [Lanes], kept: Option<&mut Vec<Lanes>>) {
        let (len, mut probe) = (root.len(), self.field.probe(inputs));
        let (mut step, mut values) = (root.to_vec(), root.to_vec());
        root.copy_from_slice(&inputs[..len]);
        let mut is_running = Lanes::splat(1.0);
        for _ in 0..self.most_steps {
            probe.values(&mut step);
            let before = length(&step);
            divide(&mut probe, &mut step);
            let (reach, size, mut is_due) = (length(&step), length(root), is_running);
            for _ in 0..MOST_HALVINGS {
                (0..len).for_each(|n| probe.point[n] = root[n] - step[n]);
                probe.values(&mut values);
                let after = length(&values);
                let helps = is_due * Lanes::from_fn(|lane| f64::from(after[lane] < before[lane]));
                replace_where(&helps, root, &probe.point);
                is_due -= helps;
                if !is_due.any(|it| it > 0.0) {
                    break;
                }
                step.iter_mut().for_each(|step| *step *= 0.5);
            }
            probe.point[..len].copy_from_slice(root);
            let is_far = Lanes::from_fn(|lane| f64::from(reach[lane] > LAST_STEP * size[lane]));
            is_running = (is_running - is_due) * is_far;
            if !is_running.any(|it| it > 0.0) {
                break;
            }
        }
        probe.values(&mut values);
        let spoiler =
            length(&values).map(|left| if left <= self.tolerance { 0.0 } else { f64::NAN });
        root.iter_mut().for_each(|root| *root += spoiler);
        if let Some(kept) = kept.filter(|_| inputs.len() > len) {
            (0..len).for_each(|n| kept.extend(&probe.gradient(n)[len..]));
            divide(&mut probe, kept);
        }
    }

    fn pull_back(&self, kept: &[Lanes], of_root: &[Lanes], of_inputs: &mut [Lanes]) {
        of_inputs.fill(Lanes::ZERO);
        let of_parameters = &mut of_inputs[of_root.len()..];
        for (slopes, &weight) in kept.chunks(of_parameters.len().max(1)).zip(of_root) {
            of_parameters.iter_mut().zip(slopes).for_each(|(total, &it)| *total -= weight * it);
        }
    }

    fn cost(&self) -> usize {
        let len = self.field.len();
        USUAL_STEPS * ((1 + len) * self.field.cost() + len.pow(3))
    }
}
