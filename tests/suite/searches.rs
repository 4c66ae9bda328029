//! The iterator methods that only the inside of a nest has.

#![allow(clippy::double_ended_iterator_last)]

use crate::harness::*;
use std::cmp::Ordering;

#[test]
fn the_best_item_is_picked_with_rusts_rule_for_ties() {
    #[acc::region]
    fn run(x: &[f64], out: &mut [[usize; 6]]) {
        for i in 0..out.len() {
            let away = |j: usize| (x[j] - i as f64).floor().abs();
            out[i][0] = (0..x.len()).min_by(|&a, &b| away(a).total_cmp(&away(b))).unwrap();
            out[i][1] = x.iter().enumerate().skip(i).max_by(|a, b| a.1.total_cmp(b.1)).map_or(99, |(j, _)| j);
            out[i][2] = (i..x.len()).min_by(|&a, &b| x[a].partial_cmp(&x[b]).unwrap_or(Ordering::Less)).unwrap_or(99);
            out[i][3] = (i..x.len()).max_by(|&a, &b| x[a].partial_cmp(&x[b]).unwrap_or(Ordering::Less)).unwrap_or(99);
            out[i][4] = (0..x.len()).min_by_key(|&j| (j + i) % 5).unwrap();
            out[i][5] = (0..x.len()).max_by_key(|j| (j % 2, (j + i) % 5)).unwrap();
        }
    }
    agree(|| {
        let mut out = [[0; 6]; 40];
        run(&[floats(20, 1), vec![f64::NAN, 0.0, -0.0, -f64::NAN], floats(10, 2)].concat(), &mut out);
        out
    });
}

#[test]
fn the_best_item_may_be_a_struct_or_a_reference() {
    struct Site {
        at: f64,
        height: f64,
    }
    #[acc::region]
    fn run(sites: &[Site], x: &[f64], out: &mut [f64]) {
        for i in 0..out.len() {
            let nearest = sites.iter().min_by(|a, b| (a.at - x[i]).abs().partial_cmp(&(b.at - x[i]).abs()).unwrap());
            out[i] = nearest.unwrap().height + *x[i..].iter().max_by(|a, b| a.total_cmp(b)).unwrap();
            out[i] += x[..i].iter().copied().reduce(f64::max).unwrap_or(0.5);
            out[i] += x[i..].iter().copied().min_by(f64::total_cmp).unwrap();
        }
    }
    agree(|| {
        let (sites, mut out) = ([-9.0, 0.0, 4.0].map(|at| Site { at, height: at * at }), [0.0; 30]);
        run(&sites, &floats(30, 1), &mut out);
        out
    });
}

#[test]
fn a_search_stops_at_its_first_find() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let own = a[i];
            a[i] = b.iter().position(|&x| x > own).map_or(-1, |k| k as i64);
            a[i] += b.iter().find(|&&x| x < own).copied().unwrap_or(7) * 100;
            a[i] += b.iter().filter(|&&x| x > own).last().map_or(0, |x| x * 3);
            a[i] += b[i..].iter().take_while(|&&x| x != 0 && x < 60).map(|x| 1000 / x).sum::<i64>();
            a[i] += (i..b.len()).find_map(|j| b[j].checked_rem(own)).unwrap_or(1);
            for j in (i..b.len() + 5).take_while(|&j| j < b.len()).flat_map(|j| (j..j + 3).take_while(|k| k % 3 != 0)) {
                a[i] += j as i64;
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn iterators_are_chained_and_flattened() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let rows = vec![b.to_vec(); 3];
        for i in 0..a.len() {
            a[i] = (0..i).chain(i + 1..b.len()).map(|j| b[j]).sum::<i64>() + rows.iter().flatten().sum::<i64>();
            for j in [i.checked_sub(1), Some(i), None].into_iter().flatten() {
                a[i] += b[j];
            }
            for x in b[..i].iter().chain(&b[i..]) {
                if *x > 90 {
                    break;
                }
                a[i] += x;
            }
        }
        rows.iter().flatten().map(|x| x * x).sum()
    }
    agree(on_each_size(run));
}

#[test]
fn an_iterator_that_is_resumed_runs_as_written() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let mut rest = b.iter();
            if rest.any(|&x| x > a[i]) {
                a[i] = rest.sum();
            }
        }
    }
    stays_in_order("used up in parts", on_each_size(run));
}

#[test]
fn a_missing_adaptor_is_named_with_a_form_that_works() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] += b.iter().skip_while(|&&x| x < 0).count() as i64;
        }
    }
    stays_in_order("`skip_while` on an iterator cannot be offloaded; write a `for` loop", on_each_size(run));
}

#[test]
fn a_users_method_may_have_the_name_of_a_search() {
    struct Table(Vec<i64>);
    #[acc::routine]
    impl Table {
        fn find(&self, at: usize) -> i64 {
            self.0[at]
        }
        fn position(&self) -> i64 {
            self.0[0]
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let table = Table(b.to_vec());
        for i in 0..a.len() {
            a[i] += table.find(i) + table.position();
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_filter_calls_methods_through_two_references() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> usize {
        a.iter().filter(|x| x.abs() > 50).count()
    }
    agree(on_each_size(run));

    mod other {
        trait Size {
            fn abs(&self) -> i64;
        }
        impl Size for i64 {
            fn abs(&self) -> i64 {
                -self
            }
        }
        #[acc::region]
        pub fn run(a: &mut [i64], _: &mut [i64]) -> usize {
            a.iter().filter(|x| x.abs() > 50).count()
        }
    }
    is_right(on_each_size(other::run));
}
