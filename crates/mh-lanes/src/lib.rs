//! Arithmetic and random numbers, many at a time, with run-time CPU dispatch.
//!
//! [`Lanes`] holds one number for each of [`WIDTH`] computations that advance together, and
//! [`Generator`] holds a random stream for each. Their heavy methods pick the widest vector
//! instructions of the CPU that they run on. [`vectorised!`] does the same for a loop of your own.
//!
//! ```
//! use mh_lanes::{Generator, Lanes, WIDTH, Xoshiro256PlusPlus, rand_core::SeedableRng, vectorised};
//!
//! let mut generator = Generator::new(|lane| Xoshiro256PlusPlus::seed_from_u64(lane as u64));
//! let mut draws = vec![Lanes::ZERO; 1000];
//! generator.fill_normal(&mut draws);
//!
//! let total = vectorised!(|math| {
//!     let mut total = Lanes::ZERO;
//!     for draw in &draws {
//!         total += Lanes::from_fn(#[inline(always)] |lane| math.exp(draw[lane]));
//!     }
//!     total
//! });
//! let mean = total.iter().sum::<f64>() / (1000 * WIDTH) as f64;
//! assert!((mean - 0.5_f64.exp()).abs() < 0.05);
//! ```

mod dispatch;
mod lanes;
mod math;
mod product;
mod random;
mod rough;

pub use dispatch::{Level, row_by_row};
pub use lanes::{Lanes, WIDTH};
pub use math::Math;
pub use product::{BAND, weighted_sums};
pub use rand_xoshiro::{Xoshiro256PlusPlus, rand_core};
pub use random::Generator;
