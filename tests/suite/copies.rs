//! Plain loops and tiles work on private copies of their variables, which must never show.

use crate::harness::{agree, integers, is_right, panic_of};
use acc::Device;

#[derive(Debug, Default)]
struct Ring {
    cells: [i64; 12],
    heap: Vec<i64>,
    last: i64,
    total: i64,
}

#[acc::routine]
impl Ring {
    fn cell(&self, i: usize) -> i64 {
        self.cells[i]
    }

    fn twice_last(&self) -> i64 {
        2 * self.last
    }
}

#[acc::region]
impl Ring {
    fn double_inline(&mut self) {
        for i in 0..12 {
            self.cells[i] = i as i64;
            self.cells[i] += self.cell(i);
        }
    }

    fn through_a_field(&mut self) {
        for i in 0..self.heap.len() {
            self.last = self.heap[i];
            self.heap[i] = self.twice_last();
        }
    }

    fn add_up(&mut self, count: usize) {
        for i in 0..count {
            self.total += self.heap[i];
        }
    }
}

#[test]
fn a_routine_sees_what_the_loop_has_written_inside_its_struct() {
    let run = || {
        let mut ring = Ring { heap: vec![1, 2, 3, 4, 5, 6, 7, 8, 9], ..Ring::default() };
        ring.double_inline();
        ring.through_a_field();
        assert_eq!((ring.cells[11], ring.heap[8], ring.last), (22, 18, 9));
        ring
    };
    is_right(run);
}

#[test]
fn a_field_keeps_what_it_had_when_the_loop_panicked() {
    let mut ring = Ring { heap: vec![1, 2, 3], ..Ring::default() };
    assert!(panic_of(|| acc::on(Device::Auto, || ring.add_up(4))).is_some());
    assert_eq!(ring.total, 6);
}

#[acc::region]
fn shifted(a: &mut [i64], owned: Vec<i64>, by: usize, through: &mut i64) -> (i64, i64) {
    let (mut sum, mut most) = (1, i64::MIN);
    for i in 0..a.len() {
        a[i] = owned[i + by];
        sum += a[i];
        most = most.max(a[i]);
        *through += 1;
    }
    (sum, most)
}

#[test]
fn assigned_variables_come_back() {
    agree(|| {
        let (mut a, mut count) = (vec![0; 3], 10);
        assert_eq!(shifted(&mut a, vec![9, 2, 5, 3], 1, &mut count), (11, 5));
        assert_eq!((a, count), (vec![2, 5, 3], 13));
    });
}

#[test]
fn a_panic_keeps_its_column() {
    let on = |device| panic_of(|| acc::on(device, || shifted(&mut [0; 3], integers(3, 1), 1, &mut 0)));
    assert!(on(Device::Auto).unwrap().contains(":21:"));
    assert_eq!(on(Device::Auto), on(Device::Seq));
}
