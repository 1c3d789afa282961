//! Relabelling a point, as when the components of a mixture change places.
//!
//! A mixture of five has 120 modes, and a climb from a random start seldom reaches any of them. But
//! each one shows where the others are.

use crate::rows::Point;

/// An index that runs further than this is taken to count groups or rows, and not components.
const MOST_LABELS: usize = 20;

/// The shapes of the variables that fill a point in turn, each with its last index running fastest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shapes(pub(crate) Vec<Vec<usize>>);

impl Shapes {
    /// Each number of labels that some index has.
    pub(super) fn label_counts(&self) -> Vec<usize> {
        (2..=MOST_LABELS).filter(|count| self.0.iter().any(|shape| shape.contains(count))).collect()
    }

    /// The point with every index of `count` labels turned by one place, and with the first two of
    /// those labels swapped. Every order can be reached by repeating these.
    pub(super) fn images(&self, point: &[f64], count: usize) -> Vec<Point> {
        let turn = |label| (label + 1) % count;
        let swap = |label| if label < 2 { 1 - label } else { label };
        let mut images = vec![self.image(point, count, turn), self.image(point, count, swap)];
        images.dedup();
        images
    }

    fn image(&self, point: &[f64], count: usize, relabel: impl Fn(usize) -> usize) -> Point {
        let mut image = point.to_vec();
        let mut rest = &mut image[..];
        for shape in &self.0 {
            let Some(variable) = rest.split_off_mut(..shape.iter().product()) else { break };
            for axis in (0..shape.len()).filter(|&axis| shape[axis] == count) {
                let (old, stride) =
                    (variable.to_vec(), shape[axis + 1..].iter().product::<usize>());
                for (at, value) in variable.iter_mut().enumerate() {
                    let label = at / stride % count;
                    *value = old[at - label * stride + relabel(label) * stride];
                }
            }
        }
        image
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_with_as_many_labels_is_relabelled() {
        let shapes = Shapes(vec![vec![], vec![2], vec![2, 2], vec![2, 3]]);
        let point = Vec::from_iter((0..13).map(f64::from));
        let swapped = [0, 2, 1, 6, 5, 4, 3, 10, 11, 12, 7, 8, 9].map(f64::from);
        assert_eq!(shapes.label_counts(), [2, 3]);
        assert_eq!(shapes.images(&point, 2), [swapped]);
        assert_eq!(shapes.images(&point, 3)[0][7..], [8, 9, 7, 11, 12, 10].map(f64::from));
    }
}
