//! A histogram of 256 bins, and an argmin and a search over the same data. Each repeats inside one region, so that
//! the data is already on the device.

use crate::row::{Workload, error, laps, median, random};
use acc::Device;
use std::hint::black_box;
use std::time::Instant;

const LEN: usize = 1 << 27;
const LAPS: usize = 7;
const RUNS_PER_LAP: usize = 20;

#[acc::region]
fn histogram<T: Copy + Into<u32>>(bins: &mut [u32], x: &[T], runs: usize) -> Vec<Instant> {
    let mut marks = Vec::new();
    for run in 0..runs {
        bins.fill(0);
        for &value in x {
            let bin: u32 = value.into();
            bins[bin as usize] += 1;
        }
        if run % RUNS_PER_LAP == 0 {
            // Reading an element waits for the kernels.
            black_box(bins[0]);
            marks.push(Instant::now());
        }
    }
    marks
}

#[acc::region]
fn argmin(x: &[f32], runs: usize) -> (usize, Vec<Instant>) {
    let (mut at, mut marks) = (0, Vec::new());
    while marks.len() < runs {
        let mut least = f32::INFINITY;
        for (i, &value) in x.iter().enumerate() {
            if value < least {
                (least, at) = (value, i);
            }
        }
        marks.push(Instant::now());
    }
    (at, marks)
}

#[acc::region]
fn search(x: &[f32], wanted: f32, runs: usize) -> (usize, Vec<Instant>) {
    let (mut at, mut marks) = (None, Vec::new());
    while marks.len() < runs {
        at = x.iter().position(|&value| value == wanted);
        marks.push(Instant::now());
    }
    (at.unwrap_or(x.len()), marks)
}

fn row<T: Copy + Into<u32>>(name: &str, x: &[T]) {
    let (mut bins, mut expected) = ([0; 256], [0; 256]);
    acc::on(Device::Seq, || histogram(&mut expected, x, 1));
    let time = median(laps(&histogram(&mut bins, x, LAPS * RUNS_PER_LAP + 1))) / RUNS_PER_LAP as f64;
    Workload { name: name.into(), bytes: size_of_val(x), tolerance: 0.0 }.row("acc", time, error(&bins, &expected));
}

pub fn rows() {
    let bytes: Vec<u8> = random(LEN, 1).map(|it| (it * 256.0) as u8).collect();
    row("histogram u8", &bytes);
    row("histogram u32", &bytes.into_iter().map(u32::from).collect::<Vec<_>>());
}

pub fn search_rows() {
    let mut x: Vec<f32> = random(LEN, 1).map(|it| it as f32).collect();
    x[LEN / 64] = 2.0;
    let row = |name: &str, len: usize, run: &dyn Fn(usize) -> (usize, Vec<Instant>)| {
        let ((expected, _), (at, marks)) = (acc::on(Device::Seq, || run(1)), run(RUNS_PER_LAP));
        let workload = Workload { name: name.into(), bytes: 4 * len, tolerance: 0.0 };
        workload.row("acc", median(laps(&marks)), at.abs_diff(expected) as f64);
    };
    row("argmin f32", LEN, &|runs| argmin(&x, runs));
    row("search f32, no hit", LEN, &|runs| search(&x, 3.0, runs));
    row("search f32, early hit", LEN / 64, &|runs| search(&x, 2.0, runs));
}
