//! A step that makes a new array, or gives an old one all new values, leaves both on the device.

use crate::harness::*;
use std::fmt::Write;

const STEPS: usize = 4;

/// The bytes that go in and come out, in elements.
#[track_caller]
fn traffic<R: std::fmt::Debug>(len: usize, run: fn(&mut Vec<i64>) -> R) -> (usize, usize) {
    let on = |len| {
        move || {
            let mut u = integers(len, 1);
            (run(&mut u), u)
        }
    };
    agree(|| [2, 3, 33, len].map(|len| on(len)()));
    let (_, stats) = measure_on(acc::Device::Emu, on(len));
    (stats.bytes_to_device as usize / 8, stats.bytes_to_host as usize / 8)
}

#[test]
fn a_new_array_is_moved_over_the_old() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        for _ in 0..STEPS {
            let mut next = vec![0; u.len()];
            for i in 0..u.len() {
                next[i] = u[i] + u[u.len() - 1 - i];
            }
            *u = next;
        }
    }
    assert_eq!(traffic(100, run), (100, 100));
}

#[test]
fn a_chain_is_collected_over_its_source() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        for _ in 0..STEPS {
            *u = u.iter().zip(u.iter().rev()).map(|(x, y)| x + y).collect();
        }
    }
    assert_eq!(traffic(100, run), (100, 100));
}

#[test]
fn a_clone_is_assigned_or_made_in_place() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        let (mut old, mut older) = (vec![0; 1], vec![0; 1]);
        assert!(old.len() == older.len());
        for _ in 0..STEPS {
            for i in 0..u.len() {
                u[i] += 1;
            }
            old = u.clone();
            older.clone_from(u);
            for i in 1..u.len() {
                u[i] = old[i - 1] - 2 * older[i];
            }
        }
    }
    assert_eq!(traffic(100, run), (100, 100));
}

#[test]
fn the_fields_of_a_solver_are_assigned() {
    struct Solver {
        now: Vec<i64>,
        old: Vec<i64>,
    }
    #[acc::region]
    fn run(u: &mut Vec<i64>) -> (Vec<i64>, Vec<i64>) {
        let mut solver = Solver { now: std::mem::take(u), old: Vec::new() };
        for _ in 0..STEPS {
            solver.now = solver.now.iter().map(|x| x + 1).collect();
            solver.old.clone_from(&solver.now);
            for i in 1..solver.now.len() {
                solver.now[i] -= solver.old[i - 1];
            }
        }
        (solver.now, solver.old)
    }
    assert_eq!(traffic(100, run), (100, 200));
}

#[test]
fn equal_elements_are_spread_on_the_device() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        for step in 0..STEPS {
            for i in 0..u.len() {
                u[i] += 1;
            }
            let mut sums = vec![7; u.len()];
            if step == 1 {
                sums[1] = 3;
            }
            for i in 1..u.len() {
                sums[i] += u[i - 1];
            }
            u.copy_from_slice(&sums);
        }
    }
    const LEN: usize = 50_001;
    let (sent, fetched) = traffic(LEN, run);
    assert!(sent < LEN + LEN / 2 && fetched == LEN, "{sent} in, {fetched} out");
}

#[test]
fn assertions_and_reports_fetch_nothing_but_their_results() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) -> String {
        let mut log = String::new();
        for step in 0..STEPS {
            for i in 0..u.len() {
                u[i] += 1;
            }
            assert!(u.len() > 1);
            assert!(u.iter().all(|x| *x < 1000), "step {step} has blown up");
            writeln!(log, "{}", u.iter().sum::<i64>()).unwrap();
            log += &format!("{}", u.iter().filter(|x| **x > 0).count());
        }
        log
    }
    assert_eq!(traffic(100, run), (100, 100));
}

#[test]
fn time_levels_rotate_in_a_tuple() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) -> Vec<i64> {
        let (mut old, mut now, mut next) = (u.clone(), u.clone(), u.clone());
        for _ in 0..STEPS {
            for i in 0..now.len() {
                next[i] = 3 * now[now.len() - 1 - i] - old[i];
            }
            (old, now, next) = (now, next, old);
        }
        now
    }
    assert_eq!(traffic(100, run), (200, 100));
}

#[test]
fn a_reference_that_is_assigned_still_leads_to_its_array() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) -> (i64, Vec<i64>) {
        let (mut first, mut second) = (u.clone(), u.clone());
        let (mut chosen, seen): (&mut Vec<i64>, i64);
        chosen = &mut first;
        for i in 0..chosen.len() {
            chosen[i] += 1;
        }
        {
            let other = &mut second;
            chosen = other;
            for i in 0..chosen.len() {
                chosen[i] += 2;
            }
            seen = other[0];
        }
        (seen + second[1], first)
    }
    traffic(100, run);
}

#[acc::region]
fn mirrored(u: &[i64]) -> Vec<i64> {
    let mut sum = vec![0; u.len()];
    for i in 0..u.len() {
        sum[i] = u[i] + u[u.len() - 1 - i];
    }
    sum
}

#[acc::region]
fn halved(u: &[i64]) -> Vec<i64> {
    u.iter().map(|x| x / 2).collect()
}

#[acc::region]
fn smoothed(u: &[i64]) -> Vec<i64> {
    let sum = mirrored(u);
    halved(&sum)
}

#[test]
fn a_region_returns_its_array_on_the_device() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        for _ in 0..STEPS {
            *u = smoothed(u);
        }
    }
    assert_eq!(traffic(100, run), (100, 100));
}

#[test]
fn a_returned_array_is_current_wherever_the_host_looks() {
    fn reversed(u: &[i64]) -> Vec<i64> {
        mirrored(u).into_iter().rev().collect()
    }
    #[acc::region]
    fn run(u: &mut Vec<i64>) -> (Vec<i64>, i64, Vec<i64>) {
        let mut first = mirrored(u);
        first.push(1);
        let second = reversed(&first);
        let third = halved(&second);
        let unused = halved(&third);
        *u = halved(&unused);
        (first, third[1], smoothed(u))
    }
    traffic(100, run);
}

#[test]
fn a_result_that_a_panic_drops_is_forgotten() {
    struct Failing;
    impl Drop for Failing {
        fn drop(&mut self) {
            panic!("on the way out")
        }
    }
    #[acc::region]
    fn doubled(u: &[i64], _last: Failing) -> Vec<i64> {
        u.iter().map(|x| 2 * x).collect()
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for x in a.iter_mut() {
            *x += 1;
        }
        let twice = doubled(a, Failing);
        a.copy_from_slice(&twice);
    }
    agree(|| {
        let mut a = integers(100, 1);
        (panic_of(|| run(&mut a, &mut [])).is_some(), a)
    });
}

#[test]
fn an_array_is_taken_out_renamed_and_put_back() {
    #[acc::region]
    fn run(u: &mut Vec<i64>) {
        for _ in 0..STEPS {
            let mut taken = std::mem::take(u);
            for x in &mut taken {
                *x += 1;
            }
            let renamed = taken;
            let doubled: Vec<i64> = renamed.iter().map(|x| 2 * x).collect();
            *u = doubled;
        }
    }
    assert_eq!(traffic(100, run), (100, 100));
}
