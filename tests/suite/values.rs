//! Small arrays, tuples and conversions inside a nest.

#![allow(clippy::obfuscated_if_else, clippy::type_complexity)]

use crate::harness::*;
use std::cmp::Ordering;

#[test]
fn a_local_array_may_have_a_named_length() {
    const Q: usize = 9;
    #[acc::region]
    fn run<const D: usize>(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let (mut f, mut pair) = ([0; Q], [1; D]);
            for q in 0..Q {
                f[q] = b[(i + q) % b.len()];
            }
            pair[D - 1] = f[8];
            a[i] = f.iter().sum::<i64>() + pair.iter().product::<i64>();
        }
    }
    agree(on_each_size(run::<2>));
}

#[test]
fn arrays_are_made_mapped_assigned_and_collected() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> (Vec<[i64; 3]>, Vec<[i64; 9]>, Vec<(i64, bool)>) {
        let mut points: Vec<[i64; 3]> = a.iter().map(|&x| [x, x + 1, 2 * x]).collect();
        let mut cells = vec![[0; 9]; a.len()];
        for i in 0..a.len() {
            let steps: [i64; 3] = std::array::from_fn(|k| points[i][k] * b[i]);
            points[i] = steps.map(|x| x + 1);
            cells[i] = std::array::from_fn(|q| q as i64 + [a[i], b[i]].map(i64::abs)[q % 2]);
            for step in steps {
                a[i] += step;
            }
        }
        for (point, cell) in points.iter_mut().zip(&cells) {
            *point = [cell[0], cell[8], point[1]];
        }
        (points, cells, b.iter().map(|&x| (x, x > 0)).collect())
    }
    agree(on_each_size(run));
}

#[test]
fn a_traits_method_on_a_tuple_is_not_that_of_arrays() {
    trait First {
        fn map(self, change: impl Fn(i64) -> i64) -> Self;
        fn contains(&self, x: &i64) -> bool;
    }
    impl First for (i64, i64) {
        fn map(self, change: impl Fn(i64) -> i64) -> Self {
            (change(self.0), self.1)
        }
        fn contains(&self, x: &i64) -> bool {
            self.0 <= *x && *x <= self.1
        }
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = (a[i], b[i]).map(|x| x + 1).1;
        }
        for i in 0..a.len() {
            a[i] += i64::from((-50, b[i]).contains(&0));
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn tuples_arrays_and_options_are_compared() {
    #[acc::region]
    fn run(x: &[f64], corner: (usize, usize), out: &mut [[bool; 8]]) {
        for i in 0..out.len() {
            let (p, q) = ((x[i % 4], x[i / 4 % 4]), (x[i / 16 % 4], x[i / 64]));
            let order = matches!((i % 3).cmp(&1), Ordering::Less | Ordering::Equal);
            let is_corner = (i % 4, i / 4) == corner || i.checked_sub(5) == Some(2);
            out[i] = [p == q, p != q, p < q, p <= q, p > q, [p.0, p.1] >= [q.0, q.1], order, is_corner];
        }
    }
    agree(|| {
        let mut out = [[false; 8]; 256];
        run(&[0.0, -0.0, 1.0, f64::NAN], (2, 3), &mut out);
        out
    });
}

#[test]
fn conversions_may_fail() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let small: i8 = (a[i] * 3).try_into().unwrap_or(-1);
            let Ok(at) = usize::try_from(a[i]) else { continue };
            a[i] = match u8::try_from(at * 5) {
                Ok(byte) => byte as i64 + small as i64,
                Err(_) => i64::try_from(b[i] as u64).ok().map_or(3, |x| x + 1),
            };
            a[i] += i64::from(u32::try_from(b[i] as i8).is_ok()) + i64::from(u8::try_from(small).is_err());
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_type_parameter_has_a_default() {
    #[acc::region]
    fn run<T: Copy + Default + std::ops::AddAssign>(out: &mut [T], from: &[T]) {
        for i in 0..out.len() {
            let mut total = T::default();
            for j in 0..i {
                total += from[j];
            }
            out[i] = total;
        }
    }
    agree(on_each_size(|a, b| run(a, b)));
}

#[test]
fn sine_and_cosine_come_as_a_pair() {
    #[acc::region]
    fn run(x: &[f64]) -> Vec<f64> {
        x.iter()
            .map(|angle| {
                let (sin, cos) = angle.sin_cos();
                sin + 2.0 * cos
            })
            .collect()
    }
    agree_within(1e-14, || run(&floats(50, 1)));
}

#[test]
fn a_condition_may_chain_lets() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = if a[i] > -50
                && let Some(j) = i.checked_sub(2)
                && b[j] > 0
                && let Some(x) = b.get(j + 5)
            {
                x + b[j]
            } else {
                1
            };
            let mut at = i;
            while at % 7 != 0
                && let Some(next) = at.checked_sub(2)
            {
                at = next;
                a[i] += b[at];
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn options_are_tried_made_from_conditions_and_filtered() {
    #[acc::routine]
    fn before(values: &[i64], at: usize, step: isize) -> Option<i64> {
        let at = at.checked_add_signed(step)?;
        Some(values.get(at)? + 1)
    }
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            a[i] = before(b, i, a[i] as isize / 9).unwrap_or_default() + (b[i] != 0).then(|| 900 / b[i]).unwrap_or(3);
            a[i] += (i > 2).then_some(b[i]).filter(|x| *x > 0).unwrap_or(-5);
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_local_may_get_its_value_later() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let (mut best, mut before) = (None, 0);
            let pair: [i64; 2];
            for j in 0..i {
                if best.is_none_or(|(least, _): (i64, usize)| b[j] < least) {
                    best = Some((b[j], j));
                }
                a[i] += std::mem::replace(&mut before, b[j]);
            }
            if let Some((least, at)) = best {
                pair = [least, at as i64];
            } else {
                pair = [1, 2];
            }
            a[i] += pair[0] * pair[1];
        }
    }
    agree(on_each_size(run));
}

#[test]
fn slices_are_split_searched_and_matched() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let ((before, after), near) = (b.split_at(i), [b[i], b[0], 7, a[i]]);
            a[i] = i64::from(before.contains(&after[0])) + i64::from([2, 3].contains(&(i % 5)));
            a[i] += near[1..].iter().sum::<i64>() + *if i % 2 == 0 { &b[i] } else { &near[2] };
        }
        for ((to, window), k) in a.iter_mut().zip(b.windows(3)).zip(1..) {
            if let [left, _, right] = window {
                *to += (left - right) * k;
            }
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_slice_of_another_length_and_a_chosen_mutable_reference_are_right() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for (to, chunk) in a.iter_mut().zip(b.chunks(2)) {
            *to += match chunk {
                [x, y] => x * y,
                _ => 5,
            };
        }
        for i in 0..a.len() {
            *if i % 2 == 0 { &mut a[i] } else { &mut b[i] } += 1;
        }
    }
    is_right(on_each_size(run));
}

#[test]
fn a_pattern_may_pass_over_parts() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let ([first, .., last], (.., (inner, _), end)) = ([a[i], 1, 2, b[i]], (7, 8, (b[i], 0), 3));
            let (only, ..) = (first * 2,);
            a[i] = only + last * 5 + inner * end;
        }
    }
    agree(on_each_size(run));
}

#[test]
fn a_name_in_an_unsafe_block_is_read_at_each_launch() {
    const WIDTH: usize = 4;
    static mut OFFSET: i64 = 0;
    #[acc::region]
    fn run(a: &mut [i64], b: &[i64]) {
        for i in 0..a.len() / WIDTH {
            for j in 0..WIDTH {
                // SAFETY: the arrays are equally long, and only this test uses the static.
                unsafe { *a.get_unchecked_mut(i * WIDTH + j) = *b.get_unchecked(i * WIDTH + j) + OFFSET };
            }
        }
    }
    #[acc::region]
    fn count(a: &[i64]) {
        for i in 0..a.len() {
            // SAFETY: as above.
            unsafe { OFFSET += a[i] };
        }
    }
    for offset in [3, 9] {
        // SAFETY: as above.
        unsafe { OFFSET = offset };
        agree(on_each_size(|a, b| run(a, b)));
    }
    stays_in_order("assigning `OFFSET`", || count(&[1, 2]));
}
