//! Routines of the BLAS. Matrices are flat, by rows.

twice! {
    /// C = 1.5 A B + 1.2 C, with A of n by p.
    pub fn gemm(c: &mut [f64], a: &[f64], b: &[f64], [n, m, p]: [usize; 3]) {
        for i in 0..n {
            for j in 0..m {
                c[i * m + j] *= 1.2;
            }
            for k in 0..p {
                for j in 0..m {
                    c[i * m + j] += 1.5 * a[i * p + k] * b[k * m + j];
                }
            }
        }
    }

    /// A += u vᵀ for two pairs; x += 1.2 Aᵀ y + z; w += 1.5 A x. `given` holds u, v, u, v, y and z.
    pub fn gemver(a: &mut [f64], x: &mut [f64], w: &mut [f64], given: &[f64], n: usize) {
        for i in 0..n {
            for j in 0..n {
                a[i * n + j] += given[i] * given[n + j] + given[2 * n + i] * given[3 * n + j];
            }
        }
        for i in 0..n {
            for j in 0..n {
                x[i] += 1.2 * a[j * n + i] * given[4 * n + j];
            }
            x[i] += given[5 * n + i];
        }
        for i in 0..n {
            for j in 0..n {
                w[i] += 1.5 * a[i * n + j] * x[j];
            }
        }
    }

    /// y = 1.5 A x + 1.2 B x.
    pub fn gesummv(y: &mut [f64], a: &[f64], b: &[f64], x: &[f64], n: usize) {
        for i in 0..n {
            let (mut by_a, mut by_b) = (0.0, 0.0);
            for j in 0..n {
                by_a += a[i * n + j] * x[j];
                by_b += b[i * n + j] * x[j];
            }
            y[i] = 1.5 * by_a + 1.2 * by_b;
        }
    }

    /// C = 1.5 A B + 1.2 C, where A is symmetric and only its lower triangle is read.
    pub fn symm(c: &mut [f64], a: &[f64], b: &[f64], n: usize, m: usize) {
        for i in 0..n {
            for j in 0..m {
                let mut left = 0.0;
                for k in 0..i {
                    c[k * m + j] += 1.5 * a[i * n + k] * b[i * m + j];
                    left += a[i * n + k] * b[k * m + j];
                }
                c[i * m + j] = 1.2 * c[i * m + j] + 1.5 * (a[i * n + i] * b[i * m + j] + left);
            }
        }
    }

    /// The lower triangle of C = 1.5 A Aᵀ + 1.2 C.
    pub fn syrk(c: &mut [f64], a: &[f64], n: usize, m: usize) {
        for i in 0..n {
            for j in 0..=i {
                c[i * n + j] *= 1.2;
            }
            for k in 0..m {
                for j in 0..=i {
                    c[i * n + j] += 1.5 * a[i * m + k] * a[j * m + k];
                }
            }
        }
    }

    /// The lower triangle of C = 1.5 (A Bᵀ + B Aᵀ) + 1.2 C.
    pub fn syr2k(c: &mut [f64], a: &[f64], b: &[f64], n: usize, m: usize) {
        for i in 0..n {
            for j in 0..=i {
                let mut sum = 0.0;
                for k in 0..m {
                    sum += a[i * m + k] * b[j * m + k] + b[i * m + k] * a[j * m + k];
                }
                c[i * n + j] = 1.5 * sum + 1.2 * c[i * n + j];
            }
        }
    }

    /// B = 1.5 Aᵀ B in place, where A is lower triangular with a unit diagonal.
    pub fn trmm(b: &mut [f64], a: &[f64], n: usize, m: usize) {
        for i in 0..n {
            for j in 0..m {
                for k in i + 1..n {
                    b[i * m + j] += a[k * n + i] * b[k * m + j];
                }
                b[i * m + j] *= 1.5;
            }
        }
    }
}
