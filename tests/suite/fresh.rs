//! Arrays that are cloned or collected in a region are born on the device.

use crate::harness::*;

const LEN: usize = 100;

#[track_caller]
fn moves_arrays<R: std::fmt::Debug>(expected: (u64, u64), run: fn(&mut [i64], &mut [i64]) -> R) {
    agree(on_each_size(run));
    for device in gpus() {
        let (_, stats) = measure_on(device, on_size(LEN, run));
        let bytes = 8 * LEN as u64;
        assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (expected.0 * bytes, expected.1 * bytes));
    }
}

#[acc::region]
fn triple(a: &mut [i64]) {
    for i in 0..a.len() {
        a[i] *= 3;
    }
}

#[test]
fn to_vec_of_a_resident_slice_is_a_copy_on_the_device() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) {
        for _ in 0..3 {
            triple(a);
            let old = a.to_vec();
            for i in 1..a.len() {
                a[i] = old[i] - old[i - 1];
            }
        }
    }
    moves_arrays((1, 1), run);
}

#[test]
fn a_clone_goes_its_own_way_and_comes_back_when_the_host_looks() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> [Vec<i64>; 2] {
        let mut first = (a.to_vec(), ());
        triple(&mut first.0);
        let mut second: Vec<i64> = first.0.clone();
        triple(&mut second);
        let mut third = second.to_vec();
        triple(&mut third);
        [first.0, third]
    }
    moves_arrays((1, 2), run);
}

#[test]
fn a_clone_has_the_elements_that_only_the_host_had() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> Vec<i64> {
        let mut values = a.to_vec();
        for i in 0..b.len() / 2 {
            values[i] = b[i];
        }
        let tail = &mut values[b.len() * 3 / 4..];
        triple(tail);
        let mut copy = values.clone();
        for i in 0..b.len() / 4 {
            copy[i] += 1;
        }
        copy
    }
    agree(on_each_size(run));
}

#[test]
fn a_clone_of_an_array_that_was_copied_by_a_swap_has_its_values() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> Vec<i64> {
        for _ in 0..2 {
            for i in 0..a.len() {
                b[i] = a[i] + 1;
            }
            a.copy_from_slice(b);
        }
        let mut copy = b.to_vec();
        triple(&mut copy);
        copy
    }
    agree(on_each_size(run));
}

#[test]
fn a_users_clone_and_to_vec_see_current_values() {
    trait Reversed {
        fn clone(self) -> Vec<i64>;
        fn to_vec(&self) -> Vec<i64>;
    }
    impl Reversed for Vec<i64> {
        fn clone(mut self) -> Vec<i64> {
            self.reverse();
            self
        }
        fn to_vec(&self) -> Vec<i64> {
            self.iter().rev().copied().collect()
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> Vec<i64> {
        let mut first = a.to_vec();
        triple(&mut first);
        let mut second = first.to_vec();
        triple(&mut second);
        let mut third = second.clone();
        for i in 0..third.len() {
            third[i] += i as i64;
        }
        third
    }
    agree(on_each_size(run));
}

#[test]
fn the_result_of_collect_stays_until_the_host_looks() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> (i64, Vec<i64>) {
        let squares: Vec<i64> = a.iter().map(|x| x * x).collect();
        let mut shifted = squares.iter().map(|x| x + 1).collect::<Vec<_>>();
        triple(&mut shifted);
        (squares.iter().sum(), shifted)
    }
    moves_arrays((1, 1), run);
}

#[test]
fn a_collection_of_another_kind_is_current_at_once() {
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> impl std::fmt::Debug + use<> {
        let set: std::collections::BTreeSet<i64> = a.iter().map(|x| x % 7).collect();
        let boxed: Box<[i64]> = a.iter().map(|x| x + 1).collect();
        let pairs: Vec<(i64, i64)> = a.iter().map(|x| (x + 1, x - 1)).collect();
        (set, boxed, pairs)
    }
    is_right(on_each_size(run));
}

#[test]
fn copies_through_other_pointers_mean_what_they_did() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> [Vec<i64>; 2] {
        let (counted, mut boxed) = (std::rc::Rc::new(a.to_vec()), Box::<[i64]>::from(&*b));
        for i in 0..a.len() {
            boxed[i] += a[i];
        }
        let alias = counted.clone();
        let mut first = alias.to_vec();
        let mut second = boxed.to_vec();
        for i in 0..a.len() {
            first[i] += 1;
            second[i] += alias[i];
        }
        [first, second]
    }
    is_right(on_each_size(run));
}
