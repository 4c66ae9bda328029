//! A nest that is too large or too deep to analyse runs as written, and says which limit it is past.

#![allow(clippy::needless_range_loop, clippy::identity_op)]

use crate::harness::*;

#[test]
fn too_many_loops_inside_each_other() {
    macro_rules! nest {
        ($($counter:ident)*) => { nest!(a n [$($counter)*] { a[0 $(+ $counter)*] += 1; }); };
        ($a:ident $n:ident [$first:ident $($rest:ident)*] $body:tt) => {
            nest!($a $n [$($rest)*] { for $first in 0..$n $body });
        };
        ($a:ident $n:ident [] $body:tt) => {
            #[acc::region]
            fn deep($a: &mut [i64], $n: usize) $body
        };
    }
    nest!(i0 i1 i2 i3 i4 i5 i6 i7 i8 i9 i10 i11 i12 i13 i14 i15 i16);
    stays_in_order("over 16 loops", || {
        let mut a = integers(20, 1);
        deep(&mut a, 2);
        a
    });
}

/// Each routine calls the one before twice.
macro_rules! doublings {
    ($last:ident) => {};
    ($inner:ident $outer:ident $($rest:ident)*) => {
        #[acc::routine]
        fn $outer(a: &mut [i64], i: usize) {
            $inner(a, i);
            $inner(a, i);
        }
        doublings!($outer $($rest)*);
    };
}

#[acc::routine]
fn r0(a: &mut [i64], i: usize) {
    a[i] ^= i as i64 + 1;
}
doublings!(r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17);

#[test]
fn routines_that_grow_exponentially() {
    macro_rules! calling {
        ($routine:ident) => {{
            #[acc::region]
            fn run(a: &mut [i64], _: &mut [i64]) {
                for i in 0..a.len() {
                    $routine(a, i);
                }
            }
            on_size(3, run)
        }};
    }
    agree(calling!(r5));
    stays_in_order("over 400 accesses to `a`", calling!(r8));
    stays_in_order("over 50000 operations", calling!(r12));
    stays_in_order("over 200000 terms", calling!(r17));
}

#[test]
fn an_expression_that_is_too_deep() {
    macro_rules! sum {
        ($b:ident $i:ident [$($terms:tt)*] $_:tt $($more:tt)*) => { sum!($b $i [$($terms)* $($terms)*] $($more)*); };
        ($b:ident $i:ident [$($terms:tt)*]) => {
            #[acc::region]
            fn long(a: &mut [i64], $b: &mut [i64]) {
                #[acc::r#loop(parallel)]
                for $i in 0..a.len() {
                    a[$i] = 1 $($terms)*;
                }
            }
        };
    }
    sum!(b i [+ b[i]] 2 4 8 16 32 64 128 256 512);
    stays_in_order("over 512 levels", on_size(3, long));
}

#[test]
fn too_many_subscripts() {
    macro_rules! repeat {
        ($a:ident $b:ident $i:ident [$($all:tt)*] $_:tt $($more:tt)*) => { repeat!($a $b $i [$($all)* $($all)*] $($more)*); };
        ($a:ident $b:ident $i:ident [$($all:tt)*]) => {
            #[acc::region]
            fn long($a: &mut [i64], $b: &mut [i64]) {
                for $i in 0..$a.len() {
                    $($all)*
                }
            }
        };
    }
    repeat!(a b i [a[i] += b[i] ^ b[0];] 2 4 8 16 32 64 128 256);
    stays_in_order("over 512 subscripts", on_size(3, long));
}

#[test]
fn a_condition_that_doubles_is_followed_only_so_far() {
    macro_rules! doubled {
        ($($name:ident)*) => {
            #[acc::region]
            fn mark(a: &mut [i64], _: &mut [i64]) {
                for i in 0..a.len() {
                    let test = i > 3;
                    $(let $name = test & (i < 40); let test = $name & $name;)*
                    if test {
                        a[i] = 0;
                    }
                }
            }
        };
    }
    doubled!(t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t t);
    agree(on_size(64, mark));
}
