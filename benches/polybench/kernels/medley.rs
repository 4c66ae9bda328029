//! A recursive filter and two dynamic programs.

twice! {
    /// Smooths a picture with Deriche's recursive filter: a causal and an anticausal pass along each axis.
    pub fn deriche(out: &mut [f64], picture: &[f64], n: usize, m: usize) {
        let (alpha, decay) = (0.25, f64::exp(-0.25));
        let gain = (1.0 - decay).powi(2) / (1.0 + 2.0 * alpha * decay - decay * decay);
        let (b1, b2) = (2.0 * decay, -decay * decay);
        let (a0, a1, a2, a3) = (gain, gain * decay * (alpha - 1.0), gain * decay * (alpha + 1.0), gain * b2);
        let mut rows = vec![0.0; n * m];
        for i in 0..n {
            let (mut x1, mut y1, mut y2) = (0.0, 0.0, 0.0);
            for j in 0..m {
                let y = a0 * picture[i * m + j] + a1 * x1 + b1 * y1 + b2 * y2;
                (x1, y2, y1) = (picture[i * m + j], y1, y);
                rows[i * m + j] = y;
            }
            let (mut x1, mut x2, mut y1, mut y2) = (0.0, 0.0, 0.0, 0.0);
            for j in (0..m).rev() {
                let y = a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2;
                (x2, x1, y2, y1) = (x1, picture[i * m + j], y1, y);
                rows[i * m + j] += y;
            }
        }
        for j in 0..m {
            let (mut x1, mut y1, mut y2) = (0.0, 0.0, 0.0);
            for i in 0..n {
                let y = a0 * rows[i * m + j] + a1 * x1 + b1 * y1 + b2 * y2;
                (x1, y2, y1) = (rows[i * m + j], y1, y);
                out[i * m + j] = y;
            }
            let (mut x1, mut x2, mut y1, mut y2) = (0.0, 0.0, 0.0, 0.0);
            for i in (0..n).rev() {
                let y = a2 * x1 + a3 * x2 + b1 * y1 + b2 * y2;
                (x2, x1, y2, y1) = (x1, rows[i * m + j], y1, y);
                out[i * m + j] += y;
            }
        }
    }

    /// The lengths of the shortest paths between all pairs of n nodes.
    pub fn floyd_warshall(path: &mut [i32], n: usize) {
        for k in 0..n {
            for i in 0..n {
                for j in 0..n {
                    path[i * n + j] = path[i * n + j].min(path[i * n + k] + path[k * n + j]);
                }
            }
        }
    }

    /// The most base pairs in each stretch of an RNA strand. Two bases pair if they add up to 3.
    pub fn nussinov(pairs: &mut [i32], strand: &[i32], n: usize) {
        for i in (0..n).rev() {
            for j in i + 1..n {
                let bond = if j > i + 1 && (strand[i] + strand[j]) % 4 == 3 { 1 } else { 0 };
                let mut most = pairs[(i + 1) * n + j - 1] + bond;
                for k in i..j {
                    most = most.max(pairs[i * n + k] + pairs[(k + 1) * n + j]);
                }
                pairs[i * n + j] = most;
            }
        }
    }
}
