//! Indices past 2^32. Pages that nothing touches cost no memory.

#![cfg(target_pointer_width = "64")]

use crate::harness::*;

const EDGE: usize = 1 << 32;

#[acc::region]
fn mark(bytes: &mut [u8], from: usize) -> usize {
    let mut last = 0;
    for i in from..bytes.len() {
        bytes[i] += (i % 251) as u8;
        last = last.max(i);
    }
    last
}

#[test]
fn a_loop_crosses_the_edge_of_32_bits() {
    #[acc::region]
    fn gather(bytes: &[u8], places: &[usize]) -> Vec<u8> {
        places.iter().map(|&place| bytes[place]).collect()
    }
    #[acc::region]
    fn last_rows(bytes: &mut [u8], width: usize) {
        for i in EDGE / width - 1..bytes.len() / width {
            for j in 0..width {
                bytes[i * width + j] ^= (i + j) as u8;
            }
        }
    }
    agree(|| {
        let mut bytes = vec![0; EDGE + 300];
        let last = mark(&mut bytes, EDGE - 300);
        last_rows(&mut bytes, 100);
        (last, bytes[..300].to_vec(), gather(&bytes[EDGE - 400..], &[0, 399, 400, 699]), bytes[EDGE - 400..].to_vec())
    });
}

#[test]
fn a_gpu_runs_more_than_2_to_the_32_iterations() {
    if has_cuda() {
        let mut bytes = vec![0; EDGE + 300];
        assert_eq!(acc::on(acc::Device::Cuda, || mark(&mut bytes, 0)), EDGE + 299);
        assert!(bytes.iter().enumerate().step_by(4099).all(|(i, &byte)| byte == (i % 251) as u8));
        assert_eq!(bytes[EDGE + 299], ((EDGE + 299) % 251) as u8);
    }
}
