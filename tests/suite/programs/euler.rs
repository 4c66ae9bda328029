//! Sod's shock tube by finite volumes, on `[f64; 3]` states and then on a flat array with an index macro.

use crate::harness::*;

type State = [f64; 3];
const GAMMA: f64 = 1.4;
const GHOSTS: usize = 2;

#[acc::routine]
fn primitive(&[rho, momentum, energy]: &State) -> (f64, f64, f64) {
    let u = momentum / rho;
    let p = (GAMMA - 1.0) * (energy - 0.5 * rho * u * u);
    debug_assert!(p > 0.0, "the pressure is {p}");
    (rho, u, p)
}

#[acc::routine]
fn flux(q: &State) -> (State, f64) {
    let (rho, u, p) = primitive(q);
    ([rho * u, rho * u * u + p, u * (q[2] + p)], u.abs() + (GAMMA * p / rho).sqrt())
}

#[acc::routine]
fn rusanov(left: State, right: State) -> State {
    let ((fl, sl), (fr, sr)) = (flux(&left), flux(&right));
    let mut f = [0.0; 3];
    for k in 0..3 {
        f[k] = 0.5 * (fl[k] + fr[k] - sl.max(sr) * (right[k] - left[k]));
    }
    f
}

#[acc::region]
fn shock_tube(n: usize, end: f64) -> Vec<State> {
    #[acc::routine]
    fn minmod(a: f64, b: f64) -> f64 {
        if a * b <= 0.0 {
            0.0
        } else if a.abs() < b.abs() {
            a
        } else {
            b
        }
    }
    let mut q = vec![[0.125, 0.0, 0.25]; n + 2 * GHOSTS];
    for i in 0..n / 2 {
        q[i] = [1.0, 0.0, 2.5];
    }
    let (mut slopes, mut fluxes) = (vec![[0.0; 3]; q.len()], vec![[0.0; 3]; q.len() - 1]);
    let (dx, mut t) = (1.0 / n as f64, 0.0);
    while t < end {
        for g in 0..GHOSTS {
            q[g] = q[GHOSTS];
            q[n + GHOSTS + g] = q[n + GHOSTS - 1];
        }
        let dt = (0.4 * dx / q.iter().map(|cell| flux(cell).1).fold(0.0, f64::max)).min(end - t);
        for (slope, w) in slopes[1..].iter_mut().zip(q.windows(3)) {
            for k in 0..3 {
                slope[k] = minmod(w[1][k] - w[0][k], w[2][k] - w[1][k]);
            }
        }
        for i in 0..fluxes.len() {
            let (mut left, mut right) = (q[i], q[i + 1]);
            for k in 0..3 {
                left[k] += 0.5 * slopes[i][k];
                right[k] -= 0.5 * slopes[i + 1][k];
            }
            fluxes[i] = rusanov(left, right);
        }
        for (i, cell) in q.iter_mut().enumerate().skip(GHOSTS).take(n) {
            for (k, value) in cell.iter_mut().enumerate() {
                *value -= dt / dx * (fluxes[i][k] - fluxes[i - 1][k]);
            }
        }
        t += dt;
    }
    q
}

#[acc::region]
fn lax_friedrichs(q: &mut Vec<f64>, steps: usize) {
    let n = q.len() / 3;
    macro_rules! ix {
        ($i:expr, $k:expr) => {
            3 * $i + $k
        };
    }
    macro_rules! cell {
        ($i:expr) => {
            [q[3 * $i], q[3 * $i + 1], q[3 * $i + 2]]
        };
    }
    for _ in 0..steps {
        let mut next = q.to_vec();
        for i in 1..n - 1 {
            let (west, east) = (flux(&cell!(i - 1)).0, flux(&cell!(i + 1)).0);
            for k in 0..3 {
                next[ix!(i, k)] = 0.5 * (q[ix!(i - 1, k)] + q[ix!(i + 1, k)]) - 0.1 * (east[k] - west[k]);
            }
        }
        *q = next;
    }
}

#[test]
fn a_shock_forms() {
    agree(|| {
        let mut q = shock_tube(70, 0.02).concat();
        lax_friedrichs(&mut q, 3);
        q
    });
}
