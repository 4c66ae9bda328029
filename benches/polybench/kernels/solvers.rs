//! Factorisations and solvers.

twice! {
    /// A = L Lᵀ, column by column, into the lower triangle.
    pub fn cholesky(a: &mut [f64], n: usize) {
        for j in 0..n {
            for i in j..n {
                let mut sum = 0.0;
                for k in 0..j {
                    sum += a[i * n + k] * a[j * n + k];
                }
                a[i * n + j] -= sum;
            }
            a[j * n + j] = a[j * n + j].sqrt();
            for i in j + 1..n {
                a[i * n + j] /= a[j * n + j];
            }
        }
    }

    /// The Yule-Walker equations T y = -r, where T is the Toeplitz matrix of 1 and r.
    pub fn durbin(y: &mut [f64], r: &[f64], n: usize) {
        let (mut next, mut alpha, mut beta) = (vec![0.0; n], -r[0], 1.0);
        y[0] = alpha;
        for k in 1..n {
            beta *= 1.0 - alpha * alpha;
            let mut sum = 0.0;
            for i in 0..k {
                sum += r[k - 1 - i] * y[i];
            }
            alpha = -(r[k] + sum) / beta;
            for i in 0..k {
                next[i] = y[i] + alpha * y[k - 1 - i];
            }
            for i in 0..k {
                y[i] = next[i];
            }
            y[k] = alpha;
        }
    }

    /// A = Q R by the modified Gram-Schmidt process, with A of n by m.
    pub fn gramschmidt(a: &mut [f64], q: &mut [f64], r: &mut [f64], n: usize, m: usize) {
        for k in 0..m {
            let mut square = 0.0;
            for i in 0..n {
                square += a[i * m + k] * a[i * m + k];
            }
            r[k * m + k] = f64::sqrt(square);
            for i in 0..n {
                q[i * m + k] = a[i * m + k] / r[k * m + k];
            }
            for j in k + 1..m {
                r[k * m + j] = 0.0;
                for i in 0..n {
                    r[k * m + j] += q[i * m + k] * a[i * m + j];
                }
                for i in 0..n {
                    a[i * m + j] -= q[i * m + k] * r[k * m + j];
                }
            }
        }
    }

    /// A = L U in place, without pivoting.
    pub fn lu(a: &mut [f64], n: usize) {
        for k in 0..n {
            for i in k + 1..n {
                a[i * n + k] /= a[k * n + k];
                for j in k + 1..n {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }

    /// Solves A x = b by Doolittle's factorisation and two substitutions.
    pub fn ludcmp(a: &mut [f64], x: &mut [f64], b: &[f64], n: usize) {
        for k in 0..n {
            for j in k..n {
                let mut rest = a[k * n + j];
                for s in 0..k {
                    rest -= a[k * n + s] * a[s * n + j];
                }
                a[k * n + j] = rest;
            }
            for i in k + 1..n {
                let mut rest = a[i * n + k];
                for s in 0..k {
                    rest -= a[i * n + s] * a[s * n + k];
                }
                a[i * n + k] = rest / a[k * n + k];
            }
        }
        for i in 0..n {
            let mut rest = b[i];
            for j in 0..i {
                rest -= a[i * n + j] * x[j];
            }
            x[i] = rest;
        }
        for i in (0..n).rev() {
            let mut rest = x[i];
            for j in i + 1..n {
                rest -= a[i * n + j] * x[j];
            }
            x[i] = rest / a[i * n + i];
        }
    }

    /// Solves L x = b, where L is lower triangular.
    pub fn trisolv(x: &mut [f64], l: &[f64], b: &[f64], n: usize) {
        for i in 0..n {
            x[i] = b[i];
            for j in 0..i {
                x[i] -= l[i * n + j] * x[j];
            }
            x[i] /= l[i * n + i];
        }
    }
}
