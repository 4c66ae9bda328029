//! A field that a user's `Deref` leads to has two names, and is current under both.

use crate::harness::*;
use std::ops::{Deref, DerefMut};

#[derive(Debug)]
struct Fields {
    u: Vec<i64>,
    v: Vec<i64>,
    time: i64,
}

#[derive(Debug)]
struct Solver {
    inner: Fields,
}

impl Deref for Solver {
    type Target = Fields;
    fn deref(&self) -> &Fields {
        &self.inner
    }
}

impl DerefMut for Solver {
    fn deref_mut(&mut self) -> &mut Fields {
        &mut self.inner
    }
}

fn solver() -> Solver {
    Solver { inner: Fields { u: integers(33, 1), v: integers(33, 2), time: 0 } }
}

fn solved(run: fn(&mut Solver) -> i64) -> impl Fn() -> (i64, Solver) {
    move || {
        let mut solver = solver();
        (run(&mut solver), solver)
    }
}

#[acc::region]
fn triple(a: &mut [i64]) -> i64 {
    for i in 0..a.len() {
        a[i] *= 3;
    }
    1
}

#[test]
fn host_code_names_directly_what_a_nest_reached_through_deref() {
    #[acc::region]
    fn run(solver: &mut Solver) -> i64 {
        let mut sum = 0;
        for step in 0..3 {
            for i in 0..33 {
                solver.u[i] += 5;
            }
            sum += solver.inner.u[3];
            solver.inner.u[4] = step;
        }
        sum
    }
    agree(solved(run));
}

#[test]
fn host_code_reaches_through_deref_what_a_nest_named_directly() {
    #[acc::region]
    fn run(_: &mut Solver) -> i64 {
        let (mut boxed, mut sum) = ((Box::new(solver()), 0), 0);
        for step in 0..3 {
            for i in 0..33 {
                boxed.0.inner.u[i] += 5;
            }
            sum += boxed.0.u[3] + boxed.1;
            boxed.0.u.push(step);
        }
        sum + boxed.0.u[0]
    }
    agree(solved(run));
}

#[test]
fn calls_swaps_and_closures_use_either_name() {
    #[acc::region]
    fn run(solver: &mut Solver) -> i64 {
        let (mut sum, mut spare) = (0, vec![1; 33]);
        for _ in 0..3 {
            sum += triple(&mut solver.inner.u) + solver.u[2];
            for i in 0..33 {
                solver.inner.u[i] += solver.inner.v[i];
            }
            std::mem::swap(&mut solver.u, &mut spare);
            sum += spare[1];
            for i in 0..33 {
                solver.inner.v[i] += 1;
            }
            sum += Some(5).map_or(0, |k| solver.v[k]);
        }
        sum
    }
    agree(solved(run));
}

#[test]
fn a_number_or_a_length_through_deref_moves_nothing() {
    #[acc::region]
    fn run(solver: &mut Solver) -> i64 {
        while solver.time < 100 {
            for i in 0..33 {
                solver.inner.u[i] += 1;
            }
            solver.time += solver.u.len() as i64;
        }
        solver.time
    }
    agree(solved(run));
    for device in gpus() {
        let (_, stats) = measure_on(device, solved(run));
        assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (33 * 8, 33 * 8));
    }
}
