//! The sizes and the contents of a program's arrays.

use crate::dice::Dice;

/// Each array of a program has `n` × `m` × `l` elements. The extents past its rank are 1.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub n: usize,
    pub m: usize,
    pub l: usize,
    /// An offset that only the launch knows, and that decides whether some loops are independent.
    pub lag: usize,
}

impl Shape {
    /// Empty, single, and just past a warp or a block. One comes twice, to meet a kernel compiled for another lag.
    pub(super) fn awkward(rank: usize) -> [Shape; 6] {
        match rank {
            1 => [[7, 1, 1, 0], [7, 1, 1, 4], [0, 1, 1, 0], [1, 1, 1, 0], [67, 1, 1, 1], [515, 1, 1, 0]],
            2 => [[5, 5, 1, 0], [5, 5, 1, 3], [3, 0, 1, 0], [1, 1, 1, 0], [3, 35, 1, 1], [34, 19, 1, 0]],
            _ => [[4, 4, 4, 0], [4, 4, 4, 2], [2, 0, 3, 0], [1, 1, 1, 0], [3, 5, 34, 1], [11, 9, 6, 0]],
        }
        .map(|[n, m, l, lag]| Shape { n, m, l, lag })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell<X, Y> {
    pub x: X,
    pub y: Y,
}

/// A source of arrays, which are the same on each run.
pub struct Input(Dice);

impl Input {
    pub fn new(seed: u64) -> Self {
        Self(Dice::new(seed))
    }

    pub fn array<T>(&self, len: usize, element: impl Fn() -> T) -> Vec<T> {
        (0..len).map(|_| element()).collect()
    }

    /// A row of a ragged array, which has `len` elements or a few more.
    pub fn ragged<T>(&self, len: usize, element: impl Fn() -> T) -> Vec<T> {
        self.array(len + self.0.below(4), element)
    }

    /// A number from -20 to 100 that floats have to round. Unsigned types make the negative ones zero.
    pub fn number(&self) -> f64 {
        self.0.below(841) as f64 / 7.0 - 20.0
    }

    /// Indices that are in bounds on each axis once they are reduced by `%`, and that repeat.
    pub fn indices(&self, shape: Shape) -> Vec<usize> {
        let len = shape.n.max(shape.m).max(shape.l) + 1;
        self.array(len, || self.0.below(len))
    }
}
