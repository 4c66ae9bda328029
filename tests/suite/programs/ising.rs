//! Checkerboard updates in place: the Ising model on a const-generic lattice, and red-black over-relaxation.

use crate::harness::*;

struct Ising<const L: usize> {
    spins: [[i8; L]; L],
    accept: [f64; 5],
    sweeps: u32,
}

#[acc::routine]
fn noise(site: usize, sweep: u32) -> f64 {
    let mut h = (site as u32).wrapping_mul(0x9e37_79b1) ^ sweep.rotate_left(16);
    h ^= h >> 15;
    h = h.wrapping_mul(0x2c1b_3c6d);
    f64::from(h ^ h >> 12) / 4_294_967_296.0
}

impl<const L: usize> Ising<L> {
    const SITES: usize = L * L;

    #[acc::routine]
    fn field(&self, i: usize, j: usize) -> i8 {
        let s = &self.spins;
        s[(i + 1) % L][j] + s[(i + L - 1) % L][j] + s[i][(j + 1) % L] + s[i][(j + L - 1) % L]
    }

    #[acc::region]
    fn sweep(&mut self) {
        for colour in 0..2 {
            for i in 0..L {
                for j in ((i + colour) % 2..L).step_by(2) {
                    let cost = self.spins[i][j] * self.field(i, j);
                    if cost <= 0 || noise(i * L + j, self.sweeps) < self.accept[cost as usize] {
                        self.spins[i][j] = -self.spins[i][j];
                    }
                }
            }
        }
        self.sweeps += 1;
    }

    #[acc::region]
    fn observables(&self) -> [f64; 2] {
        let magnetisation: i32 = self.spins.iter().flat_map(|row| row.iter()).map(|&s| s as i32).sum();
        let energy: f64 = (0..L)
            .flat_map(|i| (0..L).map(move |j| (i, j)))
            .map(|(i, j)| -0.5 * (self.spins[i][j] * self.field(i, j)) as f64 / Self::SITES as f64)
            .sum();
        [magnetisation as f64, energy]
    }
}

#[acc::region]
fn red_black(u: &mut [f64], n: usize, omega: f64) -> f64 {
    let mut worst: f64 = 0.0;
    for parity in [0, 1] {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                if (i + j) % 2 != parity {
                    continue;
                }
                let c = i * n + j;
                let residual = 0.25 * (u[c - 1] + u[c + 1] + u[c - n] + u[c + n]) - u[c];
                u[c] += omega * residual;
                worst = worst.max(residual.abs());
            }
        }
    }
    worst
}

#[acc::region]
fn red_black_strided(u: &mut [Vec<f64>]) {
    let n = u.len();
    for pass in 0..2 {
        for i in 1..n - 1 {
            let start = 1 + (i + pass) % 2;
            for j in (start..n - 1).step_by(2) {
                u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
            }
        }
    }
}

#[test]
fn a_lattice_is_swept_and_measured() {
    let swept = || {
        let mut ising = Ising::<16> { spins: [[1; 16]; 16], accept: [1.0, 0.0, 0.3, 0.0, 0.09], sweeps: 0 };
        (0..3).for_each(|_| ising.sweep());
        ising
    };
    is_right(|| swept().spins);
    let ising = swept();
    agree_within(1e-12, || ising.observables().into());
}

#[test]
fn each_colour_sees_the_other() {
    is_right(|| {
        let mut u = floats(19 * 19, 1);
        let worst = red_black(&mut u, 19, 1.5);
        let mut rows: Vec<Vec<f64>> = u.chunks(19).map(<[f64]>::to_vec).collect();
        red_black_strided(&mut rows);
        (worst, rows)
    });
}
