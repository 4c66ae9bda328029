//! The rows of a nested `Vec` change, or are reached twice, while it is on a device.

use crate::harness::*;

fn grid(rows: usize, width: usize) -> Vec<Vec<i64>> {
    (0..rows).map(|row| integers(width, row as u64)).collect()
}

#[test]
fn rows_change_between_launches() {
    #[acc::region]
    fn run(mut rows: Vec<Vec<i64>>) -> Vec<Vec<i64>> {
        for step in 0..6 {
            for i in 0..rows.len() {
                for j in 0..rows[i].len() {
                    rows[i][j] += (i + j) as i64;
                }
            }
            match step {
                0 => rows[2].push(7),
                1 => rows.swap(2, 3),
                2 => rows[3].truncate(1),
                3 => rows[0] = vec![1; 40],
                _ => {}
            }
        }
        rows
    }
    agree(|| run(grid(5, 9)));
}

#[test]
fn two_containers_share_their_rows() {
    #[acc::region]
    fn run(mut rows: Vec<Vec<i64>>) -> i64 {
        let mut total = 0;
        for _ in 0..3 {
            let mut views: Vec<&mut [i64]> = rows.iter_mut().rev().map(|row| &mut row[1..]).collect();
            for i in 0..views.len() {
                for j in 0..8 {
                    views[i][j] += i as i64;
                }
            }
            for i in 0..5 {
                for j in 0..9 {
                    total += rows[i][j];
                }
            }
        }
        total
    }
    is_right(|| run(grid(5, 9)));
}
