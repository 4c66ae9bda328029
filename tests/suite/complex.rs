//! The functions, sums and comparisons of `num_complex`.

use crate::harness::*;
use num_complex::Complex64;

/// All pairs of some ordinary numbers and the special ones.
fn numbers() -> Vec<Complex64> {
    let parts = [0.0, -0.0, 0.3, -1.7, 2.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    parts.iter().flat_map(|&re| parts.map(|im| Complex64::new(re, im))).collect()
}

#[test]
fn functions_have_the_crates_values_at_special_points_too() {
    #[acc::region]
    fn run(z: &[Complex64], out: &mut [[Complex64; 6]]) {
        for i in 0..z.len() {
            out[i] = [z[i].exp(), z[i].sqrt(), z[i].ln(), z[i].powf(0.7), z[i].sin(), z[i].cos()];
        }
    }
    agree_within(1e-14, || {
        let mut out = [[Complex64::default(); 6]; 64];
        run(&numbers(), &mut out);
        out.as_flattened().iter().flat_map(|z| [z.re, z.im]).collect()
    });
}

#[test]
fn powers_and_comparisons_have_the_crates_bits() {
    #[acc::region]
    fn run(z: &[Complex64], out: &mut [[Complex64; 3]], same: &mut [bool]) {
        for i in 0..out.len() {
            let (z, other) = (z[i % 64], z[i / 7 % 64]);
            out[i] = [z.powi(i as i32 / 64 - 7), z.powu(3), 2.0 / z + z.inv() * Complex64::from(z.l1_norm())];
            same[i] = z == other || z != z.conj() && z.is_finite();
        }
    }
    agree(|| {
        let (mut out, mut same) = (vec![[Complex64::default(); 3]; 64 * 15], vec![false; 64 * 15]);
        run(&numbers(), &mut out, &mut same);
        (out, same)
    });
}

#[test]
fn sums_are_reductions() {
    #[acc::region]
    fn run(z: &[Complex64], out: &mut [Complex64]) -> [Complex64; 4] {
        for k in 0..out.len() {
            out[k] = (0..k).map(|j| z[j] * z[k]).sum::<Complex64>() + z[..k % 3].iter().product::<Complex64>();
        }
        let (mut total, mut other) = (Complex64::new(1.0, 2.0), Complex64::new(0.0, 0.0));
        for k in 0..out.len() {
            total += out[k] * z[k];
            other = other + z[k];
        }
        [total, other, out.iter().sum(), z.iter().map(|z| z * z).sum()]
    }
    agree(|| {
        SIZES.map(|len| {
            let z: Vec<_> = integers(len, 1).iter().map(|&x| Complex64::new(x as f64, (x % 7) as f64)).collect();
            run(&z, &mut z.clone())
        })
    });
}
