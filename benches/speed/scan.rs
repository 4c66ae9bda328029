//! Running totals, beside a copy of the same bytes. Each repeats inside one region, so that the data is resident.

use crate::row::{Workload, error, laps, median, random};
use acc::Device;
use std::hint::black_box;
use std::time::Instant;

const LEN: usize = 1 << 27;
const LAPS: usize = 7;
const RUNS_PER_LAP: usize = 20;

/// A function that times a loop over `out` and `x`.
macro_rules! timed {
    ($name:ident, $number:ty, |$out:ident, $x:ident| $($body:tt)*) => {
        #[acc::region]
        fn $name($out: &mut [$number], $x: &[$number], runs: usize) -> Vec<Instant> {
            let mut marks = Vec::new();
            for run in 0..runs {
                $($body)*
                if run % RUNS_PER_LAP == 0 {
                    // Reading an element waits for the kernels.
                    black_box($out[1]);
                    marks.push(Instant::now());
                }
            }
            marks
        }
    };
}

macro_rules! rows_of {
    ($number:ident, $tolerance:expr, $x:expr) => {{
        timed!(copy, $number, |out, x| out.copy_from_slice(x););
        timed!(scalar, $number, |out, x| let mut total = 0 as $number; for i in 0..x.len() { total += x[i]; out[i] = total; });
        timed!(array, $number, |out, x| for i in 1..x.len() { out[i] = out[i - 1] + x[i]; });
        timed!(packing, $number, |out, x| let mut k = 0; for &value in x { if value > 0 as $number { out[k] = value; k += 1; } });
        let x: Vec<$number> = $x;
        let name = format!("scan {}", stringify!($number));
        let workload = Workload { name, bytes: 2 * size_of_val(&*x), tolerance: $tolerance };
        let variants: [(&str, fn(&mut [$number], &[$number], usize) -> Vec<Instant>); 4] =
            [("acc, a copy", copy), ("acc, total += x[i]", scalar), ("acc, out[i - 1] + x[i]", array), ("acc, keeping half", packing)];
        for (variant, run) in variants {
            let (mut got, mut expected) = (vec![0 as $number; LEN], vec![0 as $number; LEN]);
            acc::on(Device::Seq, || run(&mut expected, &x, 1));
            let time = median(laps(&run(&mut got, &x, LAPS * RUNS_PER_LAP + 1))) / RUNS_PER_LAP as f64;
            workload.row(variant, time, error(&got, &expected));
        }
    }};
}

pub fn rows() {
    rows_of!(f64, 1e-9, random(LEN, 1).map(|it| it - 0.5).collect());
    rows_of!(i32, 0.0, random(LEN, 2).map(|it| (it * 200.0) as i32 * 2 - 199).collect());
}
