//! Rust whose borrows, types or threads leave an expansion little room.

use crate::harness::*;

#[derive(Debug)]
struct Grid {
    cells: Vec<i64>,
}

#[acc::routine]
impl Grid {
    fn get(&self, i: usize) -> i64 {
        self.cells[i]
    }
    fn set(&mut self, i: usize, value: i64) {
        self.cells[i] = value;
    }
}

#[test]
fn an_argument_may_read_the_receiver_that_the_call_changes() {
    #[acc::region]
    fn run(mut owned: Grid, lent: &mut Grid) -> Grid {
        for i in 0..40 {
            owned.set(i, owned.get(i) * 2);
        }
        for i in 0..40 {
            lent.set(i, lent.get(i) + owned.get(i));
        }
        lent.set(3, lent.get(4) * 2);
        owned.set(0, owned.cells.iter().sum());
        owned.cells.push(owned.cells[1]);
        owned
    }
    agree(|| {
        let mut lent = Grid { cells: integers(40, 2) };
        (run(Grid { cells: integers(40, 1) }, &mut lent), lent)
    });
}

#[test]
fn a_nest_may_use_a_vec_before_its_type_is_known() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> Vec<i64> {
        let (mut previous, mut best) = (Vec::new(), None);
        for _ in 0..3 {
            let copy = previous.clone();
            for i in 0..copy.len() {
                a[i] += copy[i];
            }
            if let Some(step) = best {
                for i in 0..a.len() {
                    a[i] = a[i].max(step);
                }
            }
            previous = a.to_vec();
            best = a.first().copied();
        }
        previous
    }
    stays_in_order("`previous`, whose type is inferred only after this loop", on_each_size(run));
}

#[test]
fn a_vec_that_has_been_filled_has_its_type() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let (mut history, mut copy) = (Vec::new(), Vec::new());
        let mut zeros = vec![0; a.len() + history.len()];
        copy.extend_from_slice(b);
        for i in 0..a.len() {
            zeros[i] += copy[i];
            a[i] += zeros[i];
        }
        history.push(a.len());
    }
    agree(on_each_size(run));
}

#[test]
fn a_time_loop_may_start_threads() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for step in 0..3 {
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    for i in 0..a.len() {
                        a[i] += step;
                    }
                });
                scope.spawn(|| {
                    for i in 0..b.len() {
                        b[i] -= step;
                    }
                });
            });
        }
        for _ in 0..3 {
            for i in 0..a.len() {
                a[i] += b[i];
            }
            std::thread::scope(|scope| {
                for part in a.chunks_mut(40) {
                    scope.spawn(move || part.reverse());
                }
            });
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn labelled_blocks_let_chains_and_early_returns_see_current_values() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> Option<i64> {
        let found = 'search: {
            for x in a.iter_mut() {
                *x += 1;
            }
            if *a.first()? > 0 {
                break 'search a[0];
            }
            a.iter().sum()
        };
        let [_, _, third, ..] = *a else { return Some(a[0]) };
        if let Some(first) = b.first()
            && let Some(last) = a.last().copied()
        {
            for x in a.iter_mut() {
                *x += first + last;
            }
        }
        found.checked_add(a.iter().sum())?.checked_sub(third)
    }
    agree(on_each_size(run));
}

#[test]
fn a_returned_closure_may_borrow_from_the_parameters() {
    #[acc::region]
    fn sampler<'a>(a: &'a mut [i64], b: &'a [i64]) -> Box<dyn Fn(usize) -> i64 + 'a> {
        for i in 0..a.len() {
            a[i] += b[i];
        }
        Box::new(|i| a[i] * b[i])
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        for i in 0..b.len() {
            b[i] *= 2;
        }
        let sample = sampler(a, b);
        sample(7)
    }
    agree(on_size(33, run));
}

#[test]
fn an_argument_may_read_the_slice_that_the_call_changes() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() / 2 {
            a.swap(i, a.len() - 1 - i);
        }
        b.fill(b.len() as i64);
    }
    is_right(on_each_size(run));
}

#[test]
fn a_closure_may_become_a_function_pointer_or_have_to_be_sync() {
    fn twice(function: fn(i64) -> i64, x: i64) -> i64 {
        function(function(x))
    }
    fn elsewhere(work: impl FnOnce() -> i64 + Send + Sync) -> i64 {
        std::thread::scope(|scope| scope.spawn(work).join().unwrap())
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let halve = |x: i64| x / 2;
        for i in 0..a.len() {
            a[i] = twice(|x| 3 * x + 1, a[i]);
        }
        for i in 0..a.len() {
            b[i] = twice(halve, a[i]);
        }
        for i in 0..a.len() {
            a[i] += elsewhere(|| b[i] + b.len() as i64);
        }
    }
    is_right(on_size(5, run));
}
