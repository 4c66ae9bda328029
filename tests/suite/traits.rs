//! Routines in traits and generic `impl`s, and names that mean something else than they seem to.

use crate::harness::*;
use std::ops::{Add, Mul};

trait Potential {
    fn energy(&self, r: i64) -> i64;
}

struct Spring(i64);

#[acc::routine]
impl Potential for Spring {
    fn energy(&self, r: i64) -> i64 {
        self.0 * r * r
    }
}

struct Wall;

#[acc::routine]
impl Potential for Wall {
    fn energy(&self, r: i64) -> i64 {
        if r < 0 { 99 } else { 0 }
    }
}

#[test]
fn a_traits_method_is_that_of_the_type() {
    #[acc::region]
    fn apply<P: Potential>(potential: &P, a: &mut [i64]) {
        for i in 0..a.len() {
            a[i] += potential.energy(a[i]);
        }
    }
    agree(on_each_size(|a, b| (apply(&Spring(3), a), apply(&Wall, b))));
}

#[test]
fn a_types_own_method_comes_before_its_traits_unless_a_bound_asks() {
    struct Both(i64);
    #[acc::routine]
    impl Potential for Both {
        fn energy(&self, r: i64) -> i64 {
            r + self.0
        }
    }
    impl Both {
        fn energy(&self, r: i64) -> i64 {
            r - self.0
        }
    }
    #[acc::region]
    fn direct(both: &Both, a: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = both.energy(a[i]);
        }
    }
    #[acc::region]
    fn bound(both: &impl Potential, a: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = both.energy(a[i]);
        }
    }
    is_right(on_each_size(|a, b| (direct(&Both(5), a), bound(&Both(5), b))));
}

#[test]
fn a_method_of_one_trait_is_not_taken_for_that_of_another() {
    mod other {
        pub struct Twice;
        pub trait Cost {
            fn energy(&self, r: i64) -> i64;
        }
        #[acc::routine]
        impl Cost for Twice {
            fn energy(&self, r: i64) -> i64 {
                -r
            }
        }
        #[acc::region]
        pub fn run(a: &mut [i64], _: &mut [i64]) {
            let twice = Twice;
            for i in 0..a.len() {
                a[i] = twice.energy(a[i]);
            }
        }
    }
    #[acc::routine]
    impl Potential for other::Twice {
        fn energy(&self, r: i64) -> i64 {
            r
        }
    }
    is_right(on_each_size(other::run));
    assert_eq!(other::Twice.energy(1), 1);
}

#[test]
fn a_generic_operator_is_a_routine() {
    #[derive(Clone, Copy, Debug)]
    struct Vector<T, const N: usize>([T; N]);
    #[acc::routine]
    impl<T: Copy + Add<Output = T>, const N: usize> Add for Vector<T, N> {
        type Output = Self;
        fn add(mut self, other: Self) -> Self {
            for k in 0..N {
                self.0[k] = self.0[k] + other.0[k];
            }
            self
        }
    }
    #[derive(Clone, Copy, Debug)]
    struct Pair<T> {
        x: T,
        y: T,
    }
    #[acc::routine]
    impl<T: Copy + Mul<Output = T>> Mul<T> for Pair<T> {
        type Output = Pair<T>;
        fn mul(self, by: T) -> Pair<T> {
            Pair { x: self.x * by, y: self.y * by }
        }
    }
    #[acc::region]
    fn run(vectors: &mut [Vector<f32, 3>], pairs: &mut [Pair<f64>], step: &Vector<f32, 3>) {
        for i in 0..pairs.len() {
            vectors[i] = vectors[i] + *step;
            pairs[i] = pairs[i] * 0.3;
        }
    }
    agree(|| {
        let (mut vectors, mut pairs) = ([Vector([1.0, 2.0, 3.0]); 9], [Pair { x: 1.0, y: 7.0 }; 9]);
        run(&mut vectors, &mut pairs, &Vector([0.1, 0.2, 0.3]));
        (vectors, pairs)
    });
}

#[test]
fn routines_of_each_kind_come_from_another_crate() {
    use acc_test_library::{Amount, Ring, Taxed, shifted, squared};
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let ring = Ring(integers(5, 3));
        for i in 0..a.len() {
            let total = Amount::new(shifted(a[i])) + Amount::new(squared(b[i]));
            a[i] = total.cents() + total.tax() + ring[i];
        }
    }
    agree(on_each_size(run));
}

#[test]
fn two_generic_routines_may_share_a_name() {
    mod sum {
        #[acc::routine]
        pub fn combine<T: std::ops::Add<Output = T>>(a: T, b: T) -> T {
            a + b
        }
    }
    mod product {
        #[acc::routine]
        pub fn combine<T: std::ops::Mul<Output = T>>(a: T, b: T) -> T {
            a * b
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = sum::combine(a[i], product::combine(b[i], 3));
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_users_iter_need_not_be_an_iterator() {
    struct Bag(Vec<i64>);
    struct Query(i64);
    impl Bag {
        fn iter(&self) -> Query {
            Query(self.0.len() as i64)
        }
    }
    impl Query {
        fn map(self, change: impl Fn(i64) -> i64) -> Query {
            Query(change(self.0))
        }
        fn sum(self) -> i64 {
            self.0
        }
        fn collect(self) -> String {
            self.0.to_string()
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> (i64, String) {
        let bag = Bag(a.to_vec());
        (bag.iter().map(|x| x * 2).sum(), bag.iter().collect())
    }
    is_right(on_each_size(run));
}

#[test]
fn a_trait_may_give_an_array_another_len() {
    trait Used {
        fn len(&self) -> usize;
    }
    impl Used for [i64; 4] {
        fn len(&self) -> usize {
            self[0] as usize
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], _: &mut [i64]) -> usize {
        let mut small = [1i64, 2, 3, 4];
        for i in 0..4 {
            small[i] += 1;
        }
        let used = small.len();
        for i in 0..a.len() {
            a[i] += small.len() as i64;
        }
        used
    }
    is_right(on_each_size(run));
}

#[test]
fn a_routine_may_take_an_impl_trait() {
    #[acc::routine]
    fn twice<T>(change: impl Fn(T) -> T, x: T) -> T {
        change(change(x))
    }
    #[acc::routine]
    fn energy_at(potential: &impl Potential, r: i64) -> i64 {
        potential.energy(r)
    }
    #[acc::routine]
    fn total<'a>(items: impl Iterator<Item = &'a i64>) -> i64 {
        items.sum()
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let spring = Spring(2);
        for i in 0..a.len() {
            a[i] = twice(|x| x + b[i], energy_at(&spring, a[i]));
        }
    }
    agree(on_each_size(run));
    assert_eq!(total([1, 2].iter()), 3);
}

#[test]
fn a_trait_that_is_out_of_scope_does_not_take_a_built_ins_place() {
    mod other {
        pub trait Odd {
            fn min(self, other: u16) -> u16;
        }
        #[acc::routine]
        impl Odd for u16 {
            fn min(self, other: u16) -> u16 {
                self ^ other
            }
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = (a[i] as u16).min(b[i] as u16).into();
        }
    }
    agree(on_each_size(run));
    assert_eq!(other::Odd::min(1, 3), 2);
}
