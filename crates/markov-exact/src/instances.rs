//! Has the long computations compiled here, once for each kind of number.
//!
//! Generic code is otherwise compiled again by every crate that uses it, and at that crate's level
//! of optimisation. But rustc links to an instance that exists if it is marked `#[inline(never)]`,
//! as each of these is.

#![expect(dead_code, reason = "it is enough that they are named")]

use crate::arithmetic::Number;
use crate::chain::Chain;
use crate::moves::Moves;

static FLOATS: fn() -> Vec<*const ()> = instances::<f64>;
#[cfg(feature = "fractions")]
static FRACTIONS: fn() -> Vec<*const ()> = instances::<crate::number::fraction::Fraction>;

fn instances<T: Number>() -> Vec<*const ()> {
    vec![
        Moves::<T>::from_triplets as _,
        Chain::<T>::new as _,
        Chain::<T>::from_rates as _,
        Chain::<T>::matrix as _,
        Chain::<T>::to_float as _,
        Chain::<T>::from_counts as _,
        Chain::<T>::page_rank as _,
        Chain::<T>::joint as _,
        Chain::<T>::absorbing_at as _,
        Chain::<T>::discounted as _,
        Chain::<T>::metropolis_hastings as _,
        Chain::<T>::diameter as _,
        Chain::<T>::absorption as _,
        Chain::<T>::fundamental as _,
        Chain::<T>::cost_until_absorption as _,
        Chain::<T>::first_passage as _,
        Chain::<T>::ergodic_fundamental as _,
        Chain::<T>::stationary as _,
        Chain::<T>::is_reversible as _,
        Chain::<T>::distribution_after as _,
        Chain::<T>::power as _,
        Chain::<T>::cost_over as _,
    ]
}
