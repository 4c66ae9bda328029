//! Classical Runge-Kutta: an ensemble with local closures, and the method of lines behind a trait.

use crate::harness::*;

#[acc::region]
fn lorenz(states: &mut [[f64; 3]], rho: &[f64], dt: f64, steps: usize) {
    let (sigma, beta) = (10.0, 8.0 / 3.0);
    let rate = |[x, y, z]: [f64; 3], rho: f64| [sigma * (y - x), x * (rho - z) - y, x * y - beta * z];
    let shifted = |s: [f64; 3], k: [f64; 3], h: f64| [s[0] + h * k[0], s[1] + h * k[1], s[2] + h * k[2]];
    for (state, &rho) in states.iter_mut().zip(rho) {
        for _ in 0..steps {
            let k1 = rate(*state, rho);
            let k2 = rate(shifted(*state, k1, dt / 2.0), rho);
            let k3 = rate(shifted(*state, k2, dt / 2.0), rho);
            let k4 = rate(shifted(*state, k3, dt), rho);
            for d in 0..3 {
                state[d] += dt / 6.0 * (k1[d] + 2.0 * k2[d] + 2.0 * k3[d] + k4[d]);
            }
        }
    }
}

#[acc::routine]
fn midpoint<F: Fn(f64, f64) -> f64>(f: F, t: f64, y: f64, h: f64) -> f64 {
    y + h * f(t + 0.5 * h, y + 0.5 * h * f(t, y))
}

#[acc::region]
fn logistic(y: &mut [f64], capacity: f64) {
    let growth = |y: f64| y * (1.0 - y / capacity);
    for y in y.iter_mut() {
        *y += 0.01 * growth(*y);
    }
    for (i, y) in y.iter_mut().enumerate() {
        *y = midpoint(|t, y| t - 0.01 * i as f64 * y, 0.0, *y, 0.1);
    }
}

trait System {
    fn rate(&self, y: &[f64], dydt: &mut [f64]);
}

struct Chain {
    stiffness: f64,
}

impl System for Chain {
    #[acc::region]
    fn rate(&self, y: &[f64], dydt: &mut [f64]) {
        let n = y.len() / 2;
        let (x, v) = y.split_at(n);
        let (dx, dv) = dydt.split_at_mut(n);
        dx.copy_from_slice(v);
        for i in 0..n {
            let left = i.checked_sub(1).map_or(0.0, |l| x[l]);
            let right = *x.get(i + 1).unwrap_or(&0.0);
            dv[i] = self.stiffness * (left - 2.0 * x[i] + right);
        }
    }
}

#[acc::region]
fn integrate<S: System>(system: &S, y: &mut [f64], h: f64, steps: usize) {
    let n = y.len();
    let mut k = [vec![0.0; n], vec![0.0; n], vec![0.0; n], vec![0.0; n]];
    let mut trial = vec![0.0; n];
    let axpy = |out: &mut [f64], y: &[f64], k: &[f64], h: f64| {
        for i in 0..n {
            out[i] = y[i] + h * k[i];
        }
    };
    for _ in 0..steps {
        system.rate(y, &mut k[0]);
        for (stage, fraction) in [0.5, 0.5].into_iter().enumerate() {
            for i in 0..n {
                trial[i] = y[i] + fraction * h * k[stage][i];
            }
            system.rate(&trial, &mut k[stage + 1]);
        }
        axpy(&mut trial, y, &k[2], h);
        system.rate(&trial, &mut k[3]);
        y.iter_mut().enumerate().for_each(|(i, y)| *y += h / 6.0 * (k[0][i] + 2.0 * (k[1][i] + k[2][i]) + k[3][i]));
    }
}

#[test]
fn trajectories_are_integrated() {
    agree(|| {
        let mut states = vec![[1.0, 1.0, 20.0]; 65];
        lorenz(&mut states, &floats(65, 1), 0.01, 10);
        let mut y = floats(2 * 40, 2);
        integrate(&Chain { stiffness: 2.0 }, &mut y, 0.05, 3);
        logistic(&mut y, 30.0);
        (states, y)
    });
}
