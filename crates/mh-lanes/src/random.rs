//! A random stream for each lane.

use std::mem::take;

use rand_xoshiro::Xoshiro256PlusPlus;

use crate::rough::{rough_box_muller, rough_ln};
use crate::{Lanes, WIDTH, vectorised};

/// [`WIDTH`] xoshiro256++ generators that advance together.
///
/// Each lane yields the very words of the [`Xoshiro256PlusPlus`] that it was made from, so a
/// lane's numbers don't depend on its neighbours.
#[derive(Clone, Debug, PartialEq)]
// Otherwise its words can straddle cache lines, which slows every draw.
#[repr(C, align(64))]
pub struct Generator {
    state: [[u64; WIDTH]; 4],
    /// The second of a pair of normal numbers, until it is asked for.
    spare: Option<Lanes>,
    /// Rough normal numbers that were drawn ahead, and how many of those are left.
    stock: Vec<[Lanes; 2]>,
    in_stock: usize,
}

// It never holds a NaN.
impl Eq for Generator {}

impl Generator {
    /// Takes over `stream(lane)` for each lane.
    pub fn new(mut stream: impl FnMut(usize) -> Xoshiro256PlusPlus) -> Self {
        let mut state = [[0; WIDTH]; 4];
        for lane in 0..WIDTH {
            let bytes = stream(lane).state();
            for (words, &word) in state.iter_mut().zip(bytes.as_chunks().0) {
                words[lane] = u64::from_le_bytes(word);
            }
        }
        Self { state, spare: None, stock: Vec::new(), in_stock: 0 }
    }

    /// The next 64 bits of each stream. It is inlined: call it inside [`vectorised!`].
    #[inline(always)]
    pub fn words(&mut self) -> [u64; WIDTH] {
        let mut words = [0; WIDTH];
        for (lane, word) in words.iter_mut().enumerate() {
            *word = self.next_word(lane);
        }
        words
    }

    /// Uniform numbers strictly between 0 and 1.
    pub fn uniform(&mut self) -> Lanes {
        vectorised!(|_| self.next_uniform())
    }

    /// Logarithms of uniform numbers: finite and negative, to compare with a log acceptance chance.
    pub fn log_uniform(&mut self) -> Lanes {
        vectorised!(|math| self.next_uniform().map(
            #[inline(always)]
            |uniform| math.ln_moderate(uniform)
        ))
    }

    /// One with each of these log chances, and otherwise zero: whether a
    /// [`log_uniform`](Self::log_uniform) would be below it.
    ///
    /// Single precision nearly always settles that, in half the work.
    pub fn coins(&mut self, log_chances: &Lanes) -> Lanes {
        /// Several times the error of a rough logarithm, down to the least uniform number.
        const MARGIN: f64 = 3e-5;
        vectorised!(|math| {
            let (uniforms, mut logs) = (self.next_uniform(), [0.0; WIDTH]);
            for lane in 0..WIDTH {
                logs[lane] = rough_ln(math, uniforms[lane] as f32);
            }
            let mut gaps = *log_chances - Lanes::from_fn(|lane| f64::from(logs[lane]));
            if gaps.any(|gap| gap.abs() < MARGIN) {
                gaps = *log_chances - uniforms.ln();
            }
            gaps.map(|gap| if gap > 0.0 { 1.0 } else { 0.0 })
        })
    }

    /// Standard normal numbers. They come in pairs, so every second call is nearly free.
    pub fn normal(&mut self) -> Lanes {
        if let Some(spare) = self.spare.take() {
            return spare;
        }
        let mut pair = [Lanes::ZERO; 2];
        self.fill_normal(&mut pair);
        self.spare = Some(pair[1]);
        pair[0]
    }

    /// Fills `out` with uniform numbers strictly between 0 and 1.
    pub fn fill_uniform(&mut self, out: &mut [Lanes]) {
        vectorised!(|_| for lanes in out {
            *lanes = self.next_uniform();
        });
    }

    /// Fills `out` with standard normal numbers, by the Box–Muller method.
    ///
    /// They come in pairs, so an odd length wastes one. Long slices are the fastest.
    pub fn fill_normal(&mut self, out: &mut [Lanes]) {
        vectorised!(|math| for pair in out.chunks_mut(2) {
            let radii = self.next_uniform().map(
                #[inline(always)]
                |uniform| (-2.0 * math.ln_moderate(uniform)).sqrt(),
            );
            let turns = self.next_uniform();
            let mut second = Lanes::ZERO;
            for lane in 0..WIDTH {
                let (sine, cosine) = math.sin_cos_of_turns(turns[lane]);
                (pair[0][lane], second[lane]) = (radii[lane] * cosine, radii[lane] * sine);
            }
            if let Some(slot) = pair.get_mut(1) {
                *slot = second;
            }
        });
    }

    /// Normal numbers in single precision, which takes half the work. They are standard to about
    /// six digits, and exactly symmetric about zero, which is all that a random walk's steps need.
    #[inline(always)]
    pub fn rough_normal(&mut self) -> &Lanes {
        if self.in_stock == 0 {
            self.restock();
        }
        self.in_stock -= 1;
        &self.stock.as_flattened()[self.in_stock]
    }

    #[inline(never)]
    #[expect(clippy::needless_range_loop, reason = "a lane is a place in several arrays")]
    fn restock(&mut self) {
        /// A pair alone waits on a long chain of arithmetic, and takes up to twice as long.
        const PAIRS: usize = 8;
        let mut stock = take(&mut self.stock);
        stock.resize(PAIRS, [Lanes::ZERO; 2]);
        vectorised!(|math| for pair in &mut stock {
            // Each loop has one width of number, so that it fills the registers.
            let (mut halves, mut normals) = ([[0; WIDTH]; 2], [[0.0; WIDTH]; 2]);
            for lane in 0..WIDTH {
                let word = self.next_word(lane);
                (halves[0][lane], halves[1][lane]) = (word as i32, (word >> 32) as i32);
            }
            for lane in 0..WIDTH {
                (normals[0][lane], normals[1][lane]) =
                    rough_box_muller(math, halves[0][lane], halves[1][lane]);
            }
            for (row, normals) in pair.iter_mut().zip(&normals) {
                *row = Lanes::from_fn(|lane| f64::from(normals[lane]));
            }
        });
        (self.stock, self.in_stock) = (stock, 2 * PAIRS);
    }

    #[inline(always)]
    fn next_uniform(&mut self) -> Lanes {
        // The top 52 bits make a number in [1, 2); the offset centres it in its cell of (0, 1).
        const OFFSET: f64 = 1.0 - f64::EPSILON / 2.0;
        Lanes::from_fn(
            #[inline(always)]
            |lane| f64::from_bits((self.next_word(lane) >> 12) | 1.0_f64.to_bits()) - OFFSET,
        )
    }

    /// One step of Blackman and Vigna's xoshiro256++.
    #[inline(always)]
    fn next_word(&mut self, lane: usize) -> u64 {
        let [first, second, third, fourth] = &mut self.state;
        let (a, b) = (first[lane], second[lane]);
        let (c, d) = (third[lane] ^ a, fourth[lane] ^ b);
        let word = a.wrapping_add(fourth[lane]).rotate_left(23).wrapping_add(a);
        first[lane] = a ^ d;
        second[lane] = b ^ c;
        third[lane] = c ^ (b << 17);
        fourth[lane] = d.rotate_left(45);
        word
    }
}
