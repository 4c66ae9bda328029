//! Many generic routines with one name and one signature.

use crate::harness::{agree, integers};

macro_rules! namesakes {
    ($($module:ident $operator:tt)*) => {$(
        mod $module {
            use std::ops::*;

            #[acc::routine]
            fn blend<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>>(a: T, b: T) -> T {
                a * b $operator a
            }

            #[acc::region]
            pub fn run(a: &mut [i64]) {
                for i in 0..a.len() {
                    a[i] = blend(a[i], i as i64);
                }
            }
        }
    )*};
}

namesakes!(first + second - third * fourth + fifth - sixth * seventh +);

#[test]
fn each_call_finds_its_own() {
    for run in [first::run, second::run, third::run, fourth::run, fifth::run, sixth::run, seventh::run] {
        agree(|| {
            let mut a = integers(9, 1);
            run(&mut a);
            a
        });
    }
}
