//! Scalars that are updated like reductions, and also read.

use crate::harness::{
    agree, agree_on_long_sizes, agree_within, floats, integers, is_right, measure_on, named_devices, on_size,
    panics_alike, stays_in_order,
};

#[test]
fn a_running_total_is_inclusive_or_exclusive() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64) {
        let (mut total, mut offset) = (7, -3);
        for i in 0..a.len() {
            total += a[i];
            b[i] = total;
        }
        for value in a.iter_mut() {
            let own = *value;
            *value = offset;
            offset = own + offset;
        }
        (total, offset)
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_scan_spans_several_levels_of_blocks() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut total = 0;
        #[acc::r#loop(vector(32))]
        for i in 0..a.len() {
            for bit in 0..2 {
                total += a[i] >> bit;
            }
            b[i] = total;
        }
        total
    }
    agree(on_size(32 * 1024 * 2 + 77, run));
}

#[test]
fn each_operator_scans_and_several_do_at_once() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64, u8, u16, i128, bool, bool) {
        let (mut low, mut high, mut product, mut parity, mut wide) = (50, -200, 3u8, 0u16, 1i128 << 90);
        let (mut seen, mut all, mut any_bits, mut all_bits) = (false, true, 0, -1);
        for i in 0..a.len() {
            let value = a[i] * (i as i64 % 1000);
            low = low.min(value);
            if value > high {
                high = value;
            }
            product = product.wrapping_mul(value as u8 | 1);
            parity ^= value as u16;
            wide -= i128::from(value) << 60;
            seen = seen || value == 9900;
            all &= value != -9900;
            any_bits |= 1 << (i / 100 % 60);
            all_bits &= !(1 << (i / 70 % 60));
            b[i] = low ^ high ^ i64::from(product) ^ i64::from(parity) ^ (wide >> 50) as i64 ^ any_bits ^ all_bits;
            a[i] = i64::from(seen) + 2 * i64::from(all);
        }
        (low, high, product, parity, wide, seen, all)
    }
    agree_on_long_sizes(run);
}

#[test]
fn updates_may_be_conditional_and_stand_beside_reductions() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64, i64, i64) {
        let (mut total, mut peak, mut plain, mut last) = (0, i64::MIN, 0, 0);
        for i in 0..a.len() {
            last = a[i];
            if a[i] % 3 == 0 {
                continue;
            }
            total += a[i];
            plain += b[i];
            peak = peak.max(total);
            if total < 0 {
                continue;
            }
            b[i] = total;
        }
        (total, peak, plain, last)
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_scan_follows_its_loops_direction_and_start() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut total = 0;
        for i in (1..a.len()).rev() {
            total += a[i - 1];
            b[i] = total;
        }
        for i in 3..a.len() {
            a[i] = total;
            total -= b[i - 2] % 7;
        }
        for (to, from) in b.iter_mut().rev().zip(a.iter().step_by(2)) {
            total ^= from;
            *to = total;
        }
        total
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_scan_runs_through_a_whole_nest() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let (n, mut total) = (a.len() / 21, 0);
        for i in 0..n {
            for j in (0..7).rev() {
                for k in 0..3 {
                    total += a[(i * 7 + j) * 3 + k];
                    b[(k * 7 + j) * n + i] = total;
                }
            }
        }
        for i in 0..n {
            a[i] = total;
            let mut rest = b[i].abs();
            while rest > 0 {
                total += rest % 10;
                rest /= 10;
            }
        }
        total
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_scan_may_restart() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64, i64, bool) {
        let (mut total, mut latest, mut best, mut inside, mut streak) = (5, -1, 0, false, 0);
        for i in 0..a.len() {
            let is_head = a[i] == 100 && i % 7 == 0;
            total = if is_head { a[i] } else { total + a[i] };
            if a[i] > 98 {
                latest = i as i64;
                best = i64::MIN;
            }
            if b[i] > best {
                best = b[i];
            }
            if a[i] == 1 {
                inside = true;
            } else if a[i] == 2 {
                inside = false;
            }
            streak = if a[i] > -90 { streak + 1 } else { 0 };
            b[i] = total ^ latest << 12 ^ best << 30 ^ i64::from(inside) << 40 ^ streak << 41;
        }
        // The array changes, so the next iteration cannot read this element again.
        let mut previous = 0;
        for value in a.iter_mut() {
            (*value, previous) = (*value - previous, *value);
        }
        (total, latest, previous, inside)
    }
    agree_on_long_sizes(run);
}

#[test]
fn one_scan_may_feed_another() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (i64, i64) {
        let (mut speed, mut place, mut farthest) = (1, 2, 0);
        for i in 0..a.len() {
            speed += a[i];
            place += speed;
            farthest = farthest.max(place);
            b[i] = farthest - place;
        }
        (speed, place)
    }
    agree_on_long_sizes(run);
}

#[test]
fn the_running_value_may_be_the_element_before() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) {
        let n = a.len();
        for i in 1..n {
            b[i] = b[i - 1] + a[i];
        }
        for i in 1..n {
            a[i] += a[i - 1];
        }
        for i in 1..n as i32 {
            b[i as usize] ^= b[(i - 1) as usize];
        }
        for i in (0..n.max(1) - 1).rev() {
            b[i] = b[i].max(b[i + 1]);
        }
        for i in 0..n {
            b[i] ^= if i == 0 { 5 } else { b[i - 1] };
        }
        for i in 0..n {
            if i > 0 && b[i] % 50 != 0 {
                a[i] = a[i - 1] - b[i] % 9;
            }
        }
        for i in 0..n.max(1) - 1 {
            if a[i + 1] % 3 == 0 {
                a[i + 1] = a[i];
            }
        }
    }
    agree_on_long_sizes(run);
}

#[test]
fn a_scan_may_read_what_its_iteration_has_stored() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> i64 {
        let mut total = 0;
        for i in 0..a.len() {
            a[i] = a[i] * 3 + 1;
            total += a[i];
            b[i] = total;
        }
        total
    }
    agree_on_long_sizes(run);
}

#[test]
fn an_iterators_scan_is_one() {
    #[acc::region(strict)]
    fn run(a: &mut [i64], b: &mut [i64]) -> (Vec<i64>, Vec<i64>) {
        let start = a.len() as i64;
        let totals = a
            .iter()
            .scan(start, |total, &value| {
                *total += value;
                Some(*total)
            })
            .collect();
        let highs = b
            .iter()
            .scan((0, i64::MIN), |(count, high), &value| {
                *count += 1;
                *high = value.max(*high);
                Some(*count * *high)
            })
            .collect();
        (totals, highs)
    }
    agree_on_long_sizes(run);
}

#[acc::region(strict)]
fn cumulate(x: &[f64]) -> Vec<f64> {
    let (mut out, mut total, mut low, mut high) = (vec![0.0; x.len()], 0.5f32, f64::NAN, -1.0);
    let mut wide = 0.0;
    for i in 0..x.len() {
        total += x[i].round() as f32;
        wide += x[i].abs();
        low = low.min(x[i]);
        if x[i] > high {
            high = x[i];
        }
        out[i] = f64::from(total) + wide + low + high;
    }
    out
}

#[test]
fn a_float_scan_is_close_and_has_the_same_bits_in_each_run() {
    let x = floats(300_007, 1);
    agree_within(1e-10, || cumulate(&x));
    for device in named_devices() {
        let [first, second] = [(); 2].map(|()| acc::on(device, || cumulate(&x)));
        assert!(first == second, "on {device}");
    }
}

#[test]
fn a_checked_scan_panics_just_when_the_plain_one_does() {
    #[acc::region(strict)]
    fn run(x: &mut [i8]) {
        let mut total = -100;
        for value in x.iter_mut() {
            total += *value;
            *value = total;
        }
    }
    // Any two neighbouring steps up overflow on their own, but not after the start.
    let swings: Vec<i8> = (0..9000).map(|k| if k % 4 < 2 { 100 } else { -100 }).collect();
    let with = |at: usize, value: i8| {
        let mut x = swings.clone();
        x[at] = value;
        run(&mut x);
        x
    };
    agree(|| with(5001, 127 - 27));
    if cfg!(debug_assertions) { panics_alike(|| with(5000, -100)) } else { agree(|| with(5000, -100)) }
}

#[test]
fn a_bad_index_in_a_scan_panics_as_it_would_have() {
    #[acc::region(strict)]
    fn run(out: &mut [i64], x: &[i64], index: &[usize]) {
        let mut total = 0;
        for i in 0..out.len() {
            total += x[index[i]];
            out[i] = total;
        }
    }
    let (x, mut index) = (integers(50, 1), Vec::from_iter((0..5000).map(|k| k % 50)));
    (index[4000], index[4500]) = (1 << 40, 77);
    panics_alike(|| run(&mut vec![0; 5000], &x, &index));
}

#[test]
fn other_recurrences_stay_in_order() {
    #[acc::region]
    fn mixed(a: &mut [i64], b: &mut [i64]) {
        let mut level = 0;
        for i in 0..a.len() {
            level = (level + a[i]).max(0);
            b[i] = level;
        }
    }
    #[acc::region]
    fn steered(a: &mut [i64], b: &mut [i64]) {
        let mut level = 0;
        for i in 0..a.len() {
            if level > 100 {
                level = 0;
            }
            level += a[i];
            b[i] = level;
        }
    }
    #[acc::region]
    fn fed_back(a: &mut [i64], b: &mut [i64]) {
        let mut level = 1;
        for i in 0..a.len() {
            if a[i] > 0 {
                b[i] = level % 5;
            }
            level += b[i];
        }
    }
    #[acc::region]
    fn halved(a: &mut [i64], b: &mut [i64]) {
        for i in 1..a.len() {
            b[i] = b[i - 1] / 2 + a[i];
        }
    }
    [mixed, steered, fed_back].into_iter().for_each(|run| is_right(on_size(5000, run)));
    stays_in_order("`level` carries", on_size(50, mixed));
    stays_in_order("`b[i - 1]` reads what the iteration before", on_size(50, halved));
}

#[test]
fn auto_leaves_a_light_scan_to_the_plain_loop_on_few_cores() {
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() <= 4) && !crate::harness::has_cuda() {
        let x = floats(2_000_000, 1);
        assert_eq!(measure_on(acc::Device::Auto, || cumulate(&x)).1.launches, 0);
    }
}
