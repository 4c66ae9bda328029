//! Host code that moves, replaces and borrows arrays between nests, in the ways that solvers do.

use crate::harness::*;
use std::cell::{Cell, RefCell};
use std::mem;

#[test]
fn time_levels_rotate_in_an_array_and_in_a_tuple() {
    #[acc::region]
    fn run(n: usize) -> Vec<Vec<i64>> {
        let (mut levels, mut history) = ([vec![1i64; n], vec![2; n], vec![3; n]], Vec::new());
        for step in 0..5 {
            for i in 1..n {
                levels[2][i] = levels[1][i - 1] + levels[0][i] + step;
            }
            levels.rotate_left(1);
            history.push(levels[1].clone());
        }
        let [mut old, mut now, mut next] = levels;
        for _ in 0..4 {
            for i in 1..n {
                next[i] = old[i - 1] + 2 * now[i];
            }
            (old, now, next) = (now, next, old);
            history.push(mem::replace(&mut old, vec![9; n]));
        }
        history
    }
    agree(|| run(40));
}

#[test]
fn the_parity_of_the_step_picks_the_source() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut seen = 0;
        for step in 0..5 {
            let (from, to) = if step % 2 == 0 { (&*a, &mut *b) } else { (&*b, &mut *a) };
            for i in 1..from.len() {
                to[i] = from[i - 1] + 1;
            }
            seen += a.last().copied().unwrap_or(0);
        }
        seen
    }
    agree(on_size(70, run));
}

#[test]
fn a_destructor_sees_what_a_nest_wrote_before_an_early_return() {
    struct Logged<'a> {
        values: &'a mut Vec<i64>,
        total: &'a Cell<i64>,
    }
    impl Drop for Logged<'_> {
        fn drop(&mut self) {
            self.total.set(self.values.iter().sum());
        }
    }
    #[acc::region]
    fn run(values: &mut Vec<i64>, total: &Cell<i64>, factor: Option<i64>) -> Option<()> {
        let logged = Logged { values, total };
        for x in logged.values.iter_mut() {
            *x += 5;
        }
        let factor = factor?;
        for x in logged.values.iter_mut() {
            *x *= factor;
        }
        Some(())
    }
    for factor in [None, Some(3)] {
        is_right(|| {
            let (mut values, total) = (integers(50, 1), Cell::new(0));
            (run(&mut values, &total, factor), total, values)
        });
    }
}

#[test]
fn each_borrow_of_a_ref_cell_sees_the_one_before() {
    #[acc::region]
    fn run(shared: &RefCell<Vec<i64>>) -> i64 {
        let mut seen = 0;
        for _ in 0..3 {
            {
                let mut values = shared.borrow_mut();
                for i in 0..values.len() {
                    values[i] += 1;
                }
            }
            seen += shared.borrow()[3];
        }
        seen
    }
    is_right(|| run(&RefCell::new(integers(50, 1))));
}
