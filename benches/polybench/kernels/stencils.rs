//! Stencils, each with its time loop.

twice! {
    /// The heat equation by Peaceman and Rachford's alternating directions, with a tridiagonal solve for each line.
    pub fn adi(u: &mut [f64], n: usize, steps: usize) {
        let (side, centre, kept) = (-0.4, 1.8, 0.2);
        let (mut half, mut p, mut q) = (u.to_vec(), vec![0.0; n * n], vec![0.0; n * n]);
        for _ in 0..steps {
            for j in 1..n - 1 {
                (p[j], q[j]) = (0.0, u[j]);
                for i in 1..n - 1 {
                    let c = i * n + j;
                    let pivot = side * p[c - n] + centre;
                    p[c] = -side / pivot;
                    q[c] = (kept * u[c] - side * (u[c - 1] + u[c + 1] + q[c - n])) / pivot;
                }
                for i in (1..n - 1).rev() {
                    half[i * n + j] = p[i * n + j] * half[(i + 1) * n + j] + q[i * n + j];
                }
            }
            for i in 1..n - 1 {
                (p[i * n], q[i * n]) = (0.0, half[i * n]);
                for j in 1..n - 1 {
                    let c = i * n + j;
                    let pivot = side * p[c - 1] + centre;
                    p[c] = -side / pivot;
                    q[c] = (kept * half[c] - side * (half[c - n] + half[c + n] + q[c - 1])) / pivot;
                }
                for j in (1..n - 1).rev() {
                    u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
                }
            }
        }
    }

    /// Yee's scheme for a transverse electric wave, with a source along one edge.
    pub fn fdtd_2d(ex: &mut [f64], ey: &mut [f64], hz: &mut [f64], source: &[f64], n: usize, m: usize) {
        for t in 0..source.len() {
            for j in 0..m {
                ey[j] = source[t];
            }
            for i in 1..n {
                for j in 0..m {
                    ey[i * m + j] -= 0.5 * (hz[i * m + j] - hz[(i - 1) * m + j]);
                }
            }
            for i in 0..n {
                for j in 1..m {
                    ex[i * m + j] -= 0.5 * (hz[i * m + j] - hz[i * m + j - 1]);
                }
            }
            for i in 0..n - 1 {
                for j in 0..m - 1 {
                    hz[i * m + j] -= 0.7 * (ex[i * m + j + 1] - ex[i * m + j] + ey[(i + 1) * m + j] - ey[i * m + j]);
                }
            }
        }
    }

    pub fn heat_3d(u: &mut Vec<f64>, n: usize, steps: usize) {
        let mut next = u.clone();
        for _ in 0..2 * steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    for k in 1..n - 1 {
                        let c = (i * n + j) * n + k;
                        let around = u[c - n * n] + u[c + n * n] + u[c - n] + u[c + n] + u[c - 1] + u[c + 1];
                        next[c] = u[c] + 0.125 * (around - 6.0 * u[c]);
                    }
                }
            }
            std::mem::swap(u, &mut next);
        }
    }

    pub fn jacobi_1d(a: &mut [f64], b: &mut [f64], steps: usize) {
        let n = a.len();
        for _ in 0..steps {
            for i in 1..n - 1 {
                b[i] = (a[i - 1] + a[i] + a[i + 1]) * (1.0 / 3.0);
            }
            for i in 1..n - 1 {
                a[i] = (b[i - 1] + b[i] + b[i + 1]) * (1.0 / 3.0);
            }
        }
    }

    pub fn jacobi_2d(a: &mut [f64], b: &mut [f64], n: usize, steps: usize) {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let c = i * n + j;
                    b[c] = 0.2 * (a[c] + a[c - 1] + a[c + 1] + a[c - n] + a[c + n]);
                }
            }
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let c = i * n + j;
                    a[c] = 0.2 * (b[c] + b[c - 1] + b[c + 1] + b[c - n] + b[c + n]);
                }
            }
        }
    }

    /// Each cell becomes the mean of the nine around it, in place.
    pub fn seidel_2d(a: &mut [f64], n: usize, steps: usize) {
        for _ in 0..steps {
            for i in 1..n - 1 {
                for j in 1..n - 1 {
                    let (up, c, down) = ((i - 1) * n + j, i * n + j, (i + 1) * n + j);
                    let rows = a[up - 1] + a[up] + a[up + 1] + a[down - 1] + a[down] + a[down + 1];
                    a[c] = (rows + a[c + 1] + a[c] + a[c - 1]) / 9.0;
                }
            }
        }
    }
}
