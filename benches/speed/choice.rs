//! How near `auto` comes to the best device, from ten elements to a hundred million. Transfers are included.

use crate::row::{Workload, error, median, random};
use acc::Device;
use std::hint::black_box;
use std::time::Instant;

const STEPS: usize = 100;

/// A device that takes this many seconds, and this many times as long as the best, is not tried at larger sizes.
const HOPELESS: (f64, f64) = (0.05, 3.0);

#[acc::region]
fn saxpy(y: &mut [f32], x: &[f32], _: usize) {
    for i in 0..y.len() {
        y[i] += 0.5 * x[i];
    }
}

#[acc::region]
fn jacobi(u: &mut [f32], _: &[f32], n: usize) {
    let mut next = vec![0.0; n * n];
    for _ in 0..STEPS {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                next[i * n + j] =
                    0.25 * (u[(i - 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1] + u[(i + 1) * n + j]);
            }
        }
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                u[i * n + j] = next[i * n + j];
            }
        }
    }
}

#[acc::region]
fn matmul(c: &mut [f32], a: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * a[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

type Work = fn(&mut [f32], &[f32], usize);

/// The seconds of a call, and the result of the first.
fn time(work: Work, data: &mut [f32], input: &[f32], n: usize) -> (f64, Vec<f32>) {
    data.copy_from_slice(input);
    let started = Instant::now();
    work(data, input, n);
    let (first, result) = (started.elapsed().as_secs_f64(), data.to_vec());
    let mut lap = |calls: usize| {
        let started = Instant::now();
        (0..calls).for_each(|_| work(black_box(data), black_box(input), black_box(n)));
        started.elapsed().as_secs_f64() / calls as f64
    };
    let second = if first > 2.0 { first } else { lap(1) };
    let calls = (0.01 / second) as usize;
    (if second > 0.3 { second } else { median((0..5).map(|_| lap(calls.max(1))).collect()) }, result)
}

pub fn rows(has_gpu: bool) {
    for (name, work) in [("saxpy", saxpy as Work), ("jacobi", jacobi), ("matmul", matmul)] {
        let mut devices: Vec<Device> =
            [Device::Seq, Device::Cpu].into_iter().chain(has_gpu.then_some(Device::Cuda)).collect();
        for power in 1..=if has_gpu || name == "saxpy" { 8 } else { 6 } {
            let n = 10f64.powi(power).sqrt().round() as usize;
            let input: Vec<f32> = random(n * n, 1).map(|it| it as f32).collect();
            let workload = Workload { name: format!("{name}, 1e{power} elements"), bytes: 0, tolerance: 0.0 };
            // One buffer serves all devices, since its alignment matters.
            let (mut times, mut expected, mut data) = (vec![], None, input.clone());
            for &device in devices.iter().chain(&[Device::Auto]) {
                let (seconds, result) = acc::on(device, || time(work, &mut data, &input, n));
                workload.row(
                    &format!("acc, {device}"),
                    seconds * 1e6,
                    error(&result, expected.get_or_insert_with(|| result.clone())),
                );
                times.push(seconds);
            }
            let best = times[..devices.len()].iter().copied().fold(f64::INFINITY, f64::min);
            eprintln!("{}: `auto` takes {:.2} times the best", workload.name, times[devices.len()] / best);
            let mut times = times.into_iter();
            devices.retain(|_| times.next().is_some_and(|seconds| seconds < HOPELESS.0 || seconds < HOPELESS.1 * best));
        }
    }
}
