//! Data stays on the device while regions call regions, and plain code in between sees current values.

mod callees;
mod coherence;
mod present;
mod resident;

use crate::harness::*;

const LEN: usize = 200;
const BYTES: u64 = 8 * LEN as u64;

/// Each array may come back a few times while the call sites learn their callees, but not once in each of 20 steps.
#[track_caller]
fn stays_resident<R: std::fmt::Debug>(arrays: u64, work: impl Fn() -> R) {
    is_right(&work);
    for device in gpus() {
        let (_, stats) = measure_on(device, &work);
        assert!(stats.launches >= 20 && stats.bytes_to_device.max(stats.bytes_to_host) <= arrays * BYTES, "{stats:?}");
    }
}

fn digest(values: &[i64]) -> i64 {
    values.iter().fold(7, |hash, value| (hash * 31 + value) % 1_000_003)
}

#[acc::region]
fn bump(a: &mut [i64], by: i64) {
    for i in 0..a.len() {
        a[i] = (a[i] * 3 + by) % 1009;
    }
}

#[acc::region]
fn dot(a: &[i64], b: &[i64]) -> i64 {
    let mut sum = 0;
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

#[acc::region]
fn norm(a: &[i64]) -> i64 {
    dot(a, a) % 1000
}

#[derive(Debug)]
struct Rod {
    heat: Vec<i64>,
    next: Vec<i64>,
    time: i64,
}

impl Rod {
    fn new() -> Rod {
        Rod { heat: integers(LEN, 1), next: integers(LEN, 2), time: 0 }
    }

    #[acc::region]
    fn step(&mut self) {
        for i in 0..self.heat.len() {
            self.next[i] = (self.heat[i] * 5 + 1) % 1009;
        }
        std::mem::swap(&mut self.heat, &mut self.next);
        self.walls();
        self.time += 1;
    }

    #[acc::region]
    fn walls(&mut self) {
        bump(&mut self.heat, self.time);
    }

    #[acc::region]
    fn look(&self) -> i64 {
        digest(&self.heat)
    }

    #[acc::region]
    fn heat(&mut self) -> &mut [i64] {
        self.step();
        &mut self.heat
    }

    #[acc::region]
    fn at(&self, k: usize) -> i64 {
        self.heat[k]
    }
}
