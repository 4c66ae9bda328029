//! Dense linear algebra on a matrix with `get` and `set`, and a stencil that skips its bounds checks.

use crate::harness::*;

#[derive(Clone, Debug)]
struct Matrix<T> {
    rows: usize,
    cols: usize,
    data: Vec<T>,
}

#[acc::routine]
impl<T: Copy + Default> Matrix<T> {
    fn zeros(rows: usize, cols: usize) -> Self {
        Matrix { rows, cols, data: vec![T::default(); rows * cols] }
    }

    #[inline]
    fn get(&self, r: usize, c: usize) -> T {
        assert!(r < self.rows && c < self.cols, "({}, {}) is outside the matrix", r, c);
        self.data[r * self.cols + c]
    }

    #[inline]
    fn set(&mut self, r: usize, c: usize, value: T) {
        self.data[r * self.cols + c] = value;
    }

    fn at_mut(&mut self, r: usize, c: usize) -> &mut T {
        &mut self.data[r * self.cols + c]
    }

    fn row(&self, r: usize) -> &[T] {
        &self.data[r * self.cols..(r + 1) * self.cols]
    }
}

#[acc::region]
impl std::ops::Mul for &Matrix<f64> {
    type Output = Matrix<f64>;

    fn mul(self, other: Self) -> Matrix<f64> {
        let mut out = Matrix::zeros(self.rows, other.cols);
        for i in 0..self.rows {
            for k in 0..self.cols {
                let a = self.get(i, k);
                for j in 0..other.cols {
                    *out.at_mut(i, j) += a * other.get(k, j);
                }
            }
        }
        out
    }
}

#[acc::region]
impl Matrix<f64> {
    fn transposed(&self) -> Self {
        let mut out = Self::zeros(self.cols, self.rows);
        for r in 0..self.rows {
            for c in 0..self.cols {
                out.set(c, r, self.get(r, c));
            }
        }
        out
    }

    fn apply(&self, x: &[f64]) -> Vec<f64> {
        let mut y = vec![0.0; self.rows];
        for r in 0..self.rows {
            let row = self.row(r);
            y[r] = row.iter().zip(x).map(|(a, b)| a * b).sum();
        }
        y
    }
}

#[acc::region]
fn smooth(a: &[f64], out: &mut [f64], n: usize) {
    assert!(a.len() == n * n && out.len() == n * n);
    for i in 1..n - 1 {
        for j in 1..n - 1 {
            // SAFETY: the lengths were checked above.
            unsafe {
                *out.get_unchecked_mut(i * n + j) =
                    0.5 * (*a.get_unchecked(i * n + j - 1) + *a.get_unchecked((i + 1) * n + j));
            }
        }
    }
}

#[test]
fn a_gram_matrix_is_formed_and_applied() {
    agree_within(1e-12, || {
        let a = Matrix { rows: 33, cols: 19, data: floats(33 * 19, 1) };
        let (gram, mut smoothed) = (&a.transposed() * &a, vec![0.0; 19 * 19]);
        smooth(&gram.data, &mut smoothed, 19);
        [gram.apply(&floats(19, 2)), smoothed].concat()
    });
}
