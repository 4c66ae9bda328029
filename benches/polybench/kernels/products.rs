//! Products of matrices, vectors and tensors, and the statistics that are such products.

twice! {
    /// D = 1.5 A B C + 1.2 D, with A of n by p, B of p by m and C of m by q.
    pub fn two_mm(d: &mut [f64], a: &[f64], b: &[f64], c: &[f64], [n, m, p, q]: [usize; 4]) {
        let mut ab = vec![0.0; n * m];
        for i in 0..n {
            for j in 0..m {
                for k in 0..p {
                    ab[i * m + j] += 1.5 * a[i * p + k] * b[k * m + j];
                }
            }
        }
        for i in 0..n {
            for j in 0..q {
                d[i * q + j] *= 1.2;
                for k in 0..m {
                    d[i * q + j] += ab[i * m + k] * c[k * q + j];
                }
            }
        }
    }

    /// G = (A B) (C D), with A of n by p, B of p by m, C of m by q and D of q by q.
    pub fn three_mm(g: &mut [f64], a: &[f64], b: &[f64], c: &[f64], d: &[f64], [n, m, p, q]: [usize; 4]) {
        let (mut ab, mut cd) = (vec![0.0; n * m], vec![0.0; m * q]);
        for i in 0..n {
            for j in 0..m {
                ab[i * m + j] = (0..p).map(|k| a[i * p + k] * b[k * m + j]).sum();
            }
        }
        for i in 0..m {
            for j in 0..q {
                cd[i * q + j] = (0..q).map(|k| c[i * q + k] * d[k * q + j]).sum();
            }
        }
        for i in 0..n {
            for j in 0..q {
                g[i * q + j] = 0.0;
                for k in 0..m {
                    g[i * q + j] += ab[i * m + k] * cd[k * q + j];
                }
            }
        }
    }

    /// y = Aᵀ A x.
    pub fn atax(y: &mut [f64], a: &[f64], x: &[f64], n: usize, m: usize) {
        y.fill(0.0);
        for i in 0..n {
            let mut row = 0.0;
            for j in 0..m {
                row += a[i * m + j] * x[j];
            }
            for j in 0..m {
                y[j] += a[i * m + j] * row;
            }
        }
    }

    /// s = Aᵀ r and q = A p, in one pass over A.
    pub fn bicg(s: &mut [f64], q: &mut [f64], a: &[f64], r: &[f64], p: &[f64], n: usize, m: usize) {
        s.fill(0.0);
        for i in 0..n {
            q[i] = 0.0;
            for j in 0..m {
                s[j] += r[i] * a[i * m + j];
                q[i] += a[i * m + j] * p[j];
            }
        }
    }

    /// Multiplies each fibre of a tensor by the matrix C, in place.
    pub fn doitgen(a: &mut [f64], c: &[f64], [n, m, p]: [usize; 3]) {
        let mut fibre = vec![0.0; p];
        for i in 0..n {
            for j in 0..m {
                for k in 0..p {
                    fibre[k] = 0.0;
                    for s in 0..p {
                        fibre[k] += a[(i * m + j) * p + s] * c[s * p + k];
                    }
                }
                for k in 0..p {
                    a[(i * m + j) * p + k] = fibre[k];
                }
            }
        }
    }

    /// u += A x and v += Aᵀ y.
    pub fn mvt(u: &mut [f64], v: &mut [f64], a: &[f64], x: &[f64], y: &[f64], n: usize) {
        for i in 0..n {
            for j in 0..n {
                u[i] += a[i * n + j] * x[j];
            }
        }
        for i in 0..n {
            for j in 0..n {
                v[i] += a[j * n + i] * y[j];
            }
        }
    }

    /// Of n samples of m variables, which are centred in place.
    pub fn covariance(out: &mut [f64], data: &mut [f64], n: usize, m: usize) {
        for j in 0..m {
            let mut mean = 0.0;
            for k in 0..n {
                mean += data[k * m + j] / n as f64;
            }
            for k in 0..n {
                data[k * m + j] -= mean;
            }
        }
        for i in 0..m {
            for j in i..m {
                let mut sum = 0.0;
                for k in 0..n {
                    sum += data[k * m + i] * data[k * m + j];
                }
                out[i * m + j] = sum / (n - 1) as f64;
                out[j * m + i] = out[i * m + j];
            }
        }
    }

    /// Of n samples of m variables, which are standardised in place.
    pub fn correlation(out: &mut [f64], data: &mut [f64], n: usize, m: usize) {
        let (mut mean, mut spread) = (vec![0.0; m], vec![0.0; m]);
        for j in 0..m {
            mean[j] = (0..n).map(|k| data[k * m + j]).sum::<f64>() / n as f64;
            spread[j] = (0..n).map(|k| (data[k * m + j] - mean[j]).powi(2)).sum::<f64>().sqrt();
        }
        for k in 0..n {
            for j in 0..m {
                data[k * m + j] = (data[k * m + j] - mean[j]) / spread[j];
            }
        }
        for i in 0..m {
            out[i * m + i] = 1.0;
            for j in i + 1..m {
                out[i * m + j] = 0.0;
                for k in 0..n {
                    out[i * m + j] += data[k * m + i] * data[k * m + j];
                }
                out[j * m + i] = out[i * m + j];
            }
        }
    }
}
