//! Inner loops in which all threads read the same elements. A block stages those in shared memory.

use crate::harness::*;

/// Around the least size that is staged, and with a last stretch that is empty, short or one short of full.
const LENGTHS: [usize; 5] = [127, 128, 129, 255, 300];

fn on_each_length<R: std::fmt::Debug>(run: fn(&mut [i64], &mut [i64]) -> R) -> impl Fn() -> String {
    move || format!("{:?}", LENGTHS.map(|len| on_size(len, run)()))
}

#[test]
fn fields_of_several_types_are_summed_in_order() {
    #[derive(Debug)]
    struct Ion {
        at: [f64; 3],
        charge: i8,
        size: f32,
        field: [f64; 3],
    }
    #[acc::region]
    fn run(ions: &mut [Ion]) {
        for i in 0..ions.len() {
            for j in 0..ions.len() {
                if i == j {
                    continue;
                }
                let squared: f64 = (0..3).map(|d| (ions[j].at[d] - ions[i].at[d]).powi(2)).sum();
                let strength = ions[j].charge as f64 / (squared + ions[j].size as f64).sqrt();
                for d in 0..3 {
                    ions[i].field[d] += strength * (ions[j].at[d] - ions[i].at[d]);
                }
            }
        }
    }
    for len in LENGTHS {
        agree(|| {
            let ion = |at: &[f64]| Ion { at: [at[0], at[1], at[2]], charge: at[3] as i8, size: 0.5, field: [0.0; 3] };
            let mut ions: Vec<Ion> = floats(4 * len, 1).chunks(4).map(ion).collect();
            run(&mut ions);
            ions
        });
    }
}

#[test]
fn threads_may_leave_before_and_during_the_loop() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut total = 0;
        'points: for i in 0..a.len() {
            if a[i] % 5 == 0 {
                continue;
            }
            let mut sum = a[i];
            for j in 1..b.len() {
                if b[j] == a[i] {
                    break;
                }
                if b[j - 1] == a[i] + 150 {
                    continue 'points;
                }
                sum += b[j] * b[j - 1];
            }
            for other in b.iter() {
                sum ^= other + sum % 7;
            }
            a[i] = sum;
            total += sum;
        }
        total
    }
    agree(on_each_length(run));
}

#[test]
fn bounds_may_be_signed_or_empty() {
    #[acc::region]
    fn run(a: &mut [i64], b: &[i64], lo: i8, hi: i8) {
        for i in 0..a.len() {
            for offset in lo..hi {
                a[i] = a[i] / 2 + b[(offset as i32 + 128) as usize];
            }
        }
    }
    for (lo, hi) in [(-128, 127), (-100, 100), (5, -5), (0, 0)] {
        agree(|| {
            let mut a = integers(40, 1);
            run(&mut a, &integers(255, 2), lo, hi);
            a
        });
    }
}

#[test]
fn a_load_that_is_skipped_may_be_out_of_range() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let mut sum = 0;
            for j in 0..2 * b.len() {
                if j > 0 && j <= b.len() {
                    sum += b[j - 1] * a[i];
                }
            }
            a[i] = sum;
        }
    }
    agree(on_each_length(run));
}

#[test]
fn a_fault_in_the_loop_panics_as_the_plain_one_does() {
    #[acc::region]
    fn run(a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() {
            let mut sum = 0;
            for j in 0..b.len() {
                sum += 1000 / (b[j] - a[i]);
            }
            a[i] = sum;
        }
    }
    is_right(|| panic_of(on_size(300, run)).expect("two of the numbers are equal"));
}

#[test]
fn each_pixel_of_a_plane_sees_every_source() {
    #[acc::region]
    fn run(image: &mut [i64], sources: &[i64], width: usize) {
        for y in 0..image.len() / width {
            for x in 0..width {
                image[y * width + x] = sources.chunks_exact(2).map(|it| (it[0] - x as i64) * (it[1] - y as i64)).sum();
            }
        }
    }
    agree(|| {
        let mut image = vec![0; 37 * 11];
        run(&mut image, &integers(601, 1), 37);
        image
    });
}
