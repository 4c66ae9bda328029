//! What the body of a nest can hold.

use crate::harness::*;

#[test]
fn branches_are_statements_and_values() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let sign = if a[i] > 0 {
                1
            } else if a[i] < -50 {
                -1
            } else {
                0
            };
            if i > 0 && b[i - 1] > 0 || i + 1 < b.len() && b[i + 1] < 0 {
                a[i] = sign;
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_match_takes_ranges_alternatives_guards_and_constants() {
    const MAGIC: i64 = 42;
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = match a[i] {
                MAGIC => 0,
                1 | 2 | -3 => 1,
                ..-60 => 2,
                x @ 10..=30 => x * x,
                x if x > b[i] => 3,
                _ => continue,
            };
            b[i] = match (a[i] > 1, i % 3) {
                (true, 0) => 7,
                (false, k) => k as i64,
                _ => -1,
            };
        }
    }
    agree(on_each_size(run));
}

#[test]
fn inner_loops_may_run_for_as_long_as_the_data_says() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let (mut x, mut steps) = (a[i].abs() + 1, 0);
            while x != 1 {
                x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 };
                steps += 1;
            }
            a[i] = steps;
            b[i] = loop {
                x *= 3;
                if x > b[i] {
                    break x;
                }
            };
        }
    }
    agree(on_each_size(run));
}

#[test]
fn labels_leave_and_continue_inner_loops() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        'elements: for i in 0..a.len() {
            'search: for j in 0..9 {
                for k in 0..9 {
                    if j * k == a[i] {
                        break 'search;
                    }
                    if j * k == -a[i] {
                        continue 'elements;
                    }
                    if k > j {
                        continue 'search;
                    }
                    b[i] += 1;
                }
            }
            a[i] = 'value: {
                if b[i] > 0 {
                    break 'value 1;
                }
                2
            };
        }
    }
    agree(on_each_size(run));
}

#[test]
fn constants_and_tables_are_read_in_kernels() {
    const WEIGHTS: [i64; 5] = [1, 4, 6, 4, 1];
    const STEPS: [i64; 2] = [-1, 3];
    static OFFSETS: [u8; 3] = [9, 8, 7];
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        const SCALE: i64 = 3;
        for i in 0..a.len() {
            const SHIFT: u32 = 2;
            a[i] = ((WEIGHTS[a[i].unsigned_abs() as usize % WEIGHTS.len()] * SCALE) << SHIFT) + OFFSETS[i % 3] as i64;
            for step in STEPS {
                b[i] = b[i] * 2 + step;
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn tuples_and_local_arrays_live_in_each_iteration() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let origin = (3, -4);
        for i in 0..a.len() {
            let mut pair = (a[i] - origin.0, b[i] - origin.1);
            pair = (pair.1, pair.0);
            let mut window = [0; 4];
            for k in 0..4 {
                window[k] = pair.0 * k as i64;
            }
            window[i % 4] += pair.1;
            (a[i], b[i]) = (window[b[i].unsigned_abs() as usize % 4], window[3]);
        }
    }
    agree(on_each_size(run));
}

#[test]
fn an_inner_name_shadows_an_outer_one() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let x = 5;
        for i in 0..a.len() {
            let x = x + a[i];
            let i = {
                let x = i;
                a.len() - 1 - x
            };
            b[i] = x;
        }
        x
    }
    agree(on_each_size(run));
}

#[test]
fn a_reference_to_an_element_writes_through() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let cell = &mut a[i];
            *cell += 1;
            std::mem::swap(cell, &mut b[i]);
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_gather_reads_wherever_the_data_says() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let n = a.len();
        for i in 0..n {
            a[i] = b[a[i].unsigned_abs() as usize % n];
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_scalar_that_each_iteration_assigns_first_keeps_its_last_value() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64) {
        let (mut last, mut inner) = (-1, -2);
        for i in 0..a.len() {
            last = a[i] * 2;
            b[i] = last;
        }
        for i in (0..a.len()).rev() {
            for j in 0..3 {
                inner = b[i] + j;
                a[i] += inner;
            }
        }
        (last, inner)
    }
    agree(on_each_size(run));
}

#[test]
fn a_variable_may_be_declared_without_a_value() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let mut outside;
        for i in 0..a.len() {
            let inside;
            outside = a[i] + 1;
            if outside > 0 {
                inside = outside;
                a[i] = 0;
            } else {
                inside = b[i];
            }
            b[i] = inside * outside;
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_scalar_that_some_iterations_assign_keeps_the_last_of_them() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> usize {
        let mut found = usize::MAX;
        for i in 0..a.len() {
            if a[i] > 50 {
                found = i;
            }
        }
        found
    }
    is_right(on_each_size(run));
}

#[test]
fn a_scalar_from_the_iteration_before_keeps_the_loop_in_order() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let mut previous = 0;
        for i in 0..a.len() {
            b[i] = a[i] - previous;
            previous = b[i] / 2;
        }
    }
    stays_in_order("`previous` carries", on_each_size(run));
}

#[test]
fn leaving_early_keeps_the_loop_in_order() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            if a[i] > 90 {
                break;
            }
            b[i] = 0;
        }
    }
    stays_in_order("left early", on_each_size(run));
}
