//! Other crates' types: a split step of Schrödinger's equation in `Complex`, and a reaction on ndarrays.

use crate::harness::*;
use ndarray::{Array1, Array2, Array3, ArrayView2};
use num_complex::{Complex, Complex64};
use std::f64::consts::PI;

#[acc::region]
fn dft(signal: &[Complex64]) -> Vec<Complex64> {
    let n = signal.len();
    let mut spectrum = vec![Complex64::default(); n];
    for (k, bin) in spectrum.iter_mut().enumerate() {
        for (t, x) in signal.iter().enumerate() {
            *bin += x * Complex::from_polar(1.0, -2.0 * PI * (k * t) as f64 / n as f64);
        }
    }
    spectrum
}

#[acc::region]
fn kick(psi: &mut [Complex64], potential: &[f64], dt: f64) {
    for (z, v) in psi.iter_mut().zip(potential) {
        *z *= Complex64::cis(-(v + z.norm_sqr()) * dt);
    }
    let norm = psi.iter().map(|z| z.norm_sqr()).sum::<f64>().sqrt();
    psi.iter_mut().for_each(|z| *z /= norm);
}

#[acc::region]
fn gray_scott(u: &mut Array3<f64>, feed: ArrayView2<f64>) -> Array1<f64> {
    let old = u.clone();
    let (nx, ny) = (u.shape()[1], u.shape()[2]);
    for i in 1..nx - 1 {
        for j in 1..ny - 1 {
            let lap = |s: usize| {
                old[[s, i - 1, j]] + old[[s, i + 1, j]] + old[[s, i, j - 1]] + old[[s, i, j + 1]] - 4.0 * old[[s, i, j]]
            };
            let reaction = old[[0, i, j]] * old[[1, i, j]].powi(2);
            u[[0, i, j]] += 0.01 * (lap(0) - reaction + feed[[i, j]]);
            u[[1, i, j]] += 0.01 * (lap(1) + reaction);
        }
    }
    let product = Array2::from_shape_fn((nx, ny), |(i, j)| u[[0, i, j]] * u[[1, i, j]]);
    let mut profile = Array1::<f64>::zeros(nx);
    for i in 0..product.nrows() {
        for j in 0..product.ncols() {
            profile[i] += product[(i, j)];
        }
    }
    profile
}

#[test]
fn a_wave_packet_is_transformed() {
    agree_within(1e-10, || {
        let mut psi: Vec<Complex64> = floats(128, 1).chunks(2).map(|z| Complex::new(z[0], z[1])).collect();
        kick(&mut psi, &floats(64, 2), 0.01);
        dft(&psi).iter().flat_map(|z| [z.re, z.im]).collect()
    });
}

#[test]
fn two_species_react() {
    agree_within(1e-12, || {
        let mut u = Array3::from_shape_vec((2, 9, 35), floats(2 * 9 * 35, 1)).unwrap();
        let feed = Array2::from_shape_vec((35, 9), floats(9 * 35, 2)).unwrap();
        gray_scott(&mut u, feed.t()).to_vec()
    });
}
