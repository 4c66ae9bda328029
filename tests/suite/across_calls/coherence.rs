//! The host code of a caller and of its callee sees what the other's kernels wrote.

use super::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn the_rest_of_a_statement_sees_what_its_call_wrote() {
    #[acc::region]
    fn bumped(a: &mut [i64]) -> i64 {
        bump(a, 1);
        1
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> i64 {
        let (mut sum, mut grown) = (0, a.to_vec());
        for _ in 0..4 {
            sum += bumped(a) + a.iter().sum::<i64>() + bumped(a) + a[3] + bumped(a) + digest(a);
            grown.push(norm(&grown));
            bump(&mut grown, norm(a));
        }
        sum + digest(&grown)
    }
    is_right(on_size(LEN, run));
}

#[test]
fn a_deref_of_the_users_sees_current_values() {
    struct Trimmed(Vec<i64>);
    impl std::ops::Deref for Trimmed {
        type Target = [i64];
        fn deref(&self) -> &[i64] {
            &self.0[self.0[0].rem_euclid(9) as usize..]
        }
    }
    #[acc::region]
    fn run(trimmed: &mut Trimmed) -> i64 {
        let mut sum = 0;
        for _ in 0..4 {
            bump(&mut trimmed.0, 1);
            sum += norm(trimmed);
        }
        sum
    }
    is_right(|| run(&mut Trimmed(integers(LEN, 1))));
}

#[test]
fn a_callee_that_reads_a_shared_slice_on_the_host_gets_current_values() {
    #[acc::region]
    fn peek(a: &[i64]) -> i64 {
        a[7] + norm(a)
    }
    #[acc::region]
    fn forward(a: &[i64], b: &[i64]) -> i64 {
        norm(a) + digest(b) + peek(b)
    }
    #[acc::region]
    fn guarded(a: &[i64], out: &mut [i64], lag: usize) {
        for i in lag..a.len() {
            out[i] = (out[i - lag] + a[i]) % 1009;
        }
    }
    #[acc::region(device(cpu))]
    fn elsewhere(a: &[i64]) -> i64 {
        let mut sum = 0;
        for i in 0..a.len() {
            sum += a[i];
        }
        sum
    }
    #[acc::region]
    fn tail(a: &[i64]) -> &[i64] {
        std::convert::identity(a)
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut sum = 0;
        for step in 0..4 {
            bump(a, 1);
            sum += peek(a);
            bump(a, 2);
            sum += forward(a, a);
            bump(a, 3);
            guarded(a, b, step % 2);
            sum += elsewhere(a);
            sum += digest(tail(a));
        }
        sum
    }
    is_right(on_size(LEN, run));
}

#[test]
fn borrows_returned_by_a_callee_are_current() {
    #[acc::region]
    fn run(rod: &mut Rod) -> i64 {
        let mut sum = 0;
        for _ in 0..4 {
            let heat = rod.heat();
            heat[0] += heat[1];
            bump(heat, 1);
            rod.step();
            sum += rod.look() + rod.at(3);
        }
        sum
    }
    is_right(|| run(&mut Rod::new()));
}

#[test]
fn growing_moving_and_dropping_are_never_confused_with_the_old_array() {
    #[acc::region]
    fn grow(a: &mut Vec<i64>) {
        bump(a, 1);
        a.extend([1; 300]);
        bump(a, 2);
    }
    #[acc::region]
    fn consume(mut a: Vec<i64>) -> Vec<i64> {
        bump(&mut a, 3);
        a
    }
    #[acc::region]
    fn trade<'a>(mut a: &'a mut [i64], mut b: &'a mut [i64]) {
        std::mem::swap(&mut a, &mut b);
        bump(a, 4);
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let (mut sum, mut kept, mut inline) = (0, a.to_vec(), [[1; 40], [2; 40]].map(|it| (it,)));
        for step in 0..4 {
            let fresh = vec![step; LEN];
            sum += norm(&fresh);
            grow(&mut kept);
            kept = consume(kept);
            trade(a, b);
            sum += digest(b);
            let [first, second] = &mut inline;
            bump(&mut first.0, step);
            std::mem::swap(first, second);
        }
        sum + digest(&kept) + digest(&inline[0].0)
    }
    is_right(on_size(LEN, run));
}

#[test]
fn a_callees_copyin_keeps_what_its_caller_wrote() {
    #[acc::region(copyin(a))]
    fn copy(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            b[i] = a[i] + 1;
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for _ in 0..3 {
            bump(a, 1);
            copy(a, b);
        }
    }
    is_right(on_size(LEN, run));
}

#[test]
fn a_panic_in_a_callee_leaves_current_values_and_names_its_line() {
    #[acc::region]
    fn gather(a: &[i64], last: usize) -> i64 {
        let mut sum = 0;
        for i in 0..last {
            sum += a[i];
        }
        sum
    }
    #[acc::region]
    fn fail(rod: &mut Rod, in_method: bool) {
        for step in 0..9 {
            rod.step();
            if in_method {
                rod.at(LEN - 3 + step);
            }
            gather(&rod.heat, LEN - 4 + step);
        }
    }
    #[acc::region]
    fn run(rod: &mut Rod) {
        for _ in 0..3 {
            rod.step();
            assert!(catch_unwind(AssertUnwindSafe(|| fail(rod, false))).is_err());
        }
    }
    is_right(|| {
        let mut rod = Rod::new();
        run(&mut rod);
        (panic_of(|| fail(&mut rod, true)), rod)
    });
    let line = include_str!("mod.rs").lines().position(|line| line.trim() == "self.heat[k]").unwrap() + 1;
    assert!(panic_of(|| Rod::new().at(LEN)).unwrap().contains(&format!("mod.rs:{line}:")));
}
