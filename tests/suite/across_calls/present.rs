//! `present` holds only for an array that a region has handed to the call.

use super::*;
use acc::Device;

#[acc::region(present(a))]
fn inner(a: &mut [i64]) {
    bump(a, 1);
}

#[track_caller]
fn is_absent<R>(work: impl Fn() -> R) {
    for device in [Device::Seq, Device::Auto].into_iter().chain(named_devices()) {
        let message = panic_of(|| acc::on(device, &work)).expect("the clause fails");
        let parts = ["`present(a)` in `inner`", "acc::Mirror", "present.rs"];
        assert!(parts.iter().all(|part| message.contains(part)), "on {device}: {message}");
    }
}

#[test]
fn an_array_from_a_calling_region_is_present() {
    #[acc::region(present(rod.heat))]
    fn middle(rod: &mut Rod) {
        inner(&mut rod.heat);
    }
    #[acc::data(copy(a))]
    fn outer(a: &mut [i64], _: &mut [i64]) -> Rod {
        let mut rod = Rod::new();
        inner(a);
        middle(&mut rod);
        rod
    }
    agree(on_size(LEN, outer));
}

#[test]
fn an_array_from_plain_code_is_absent() {
    is_absent(|| inner(&mut [1]));
}

#[test]
fn a_region_further_out_does_not_cover_what_plain_code_passes() {
    fn plain(_: &mut [i64]) {
        inner(&mut [1]);
    }
    #[acc::region]
    fn outer(a: &mut [i64], _: &mut [i64]) {
        bump(a, 1);
        plain(a);
    }
    is_absent(on_size(LEN, outer));
}

#[test]
fn a_part_of_an_array_is_absent() {
    #[acc::region]
    fn outer(a: &mut [i64], _: &mut [i64]) {
        inner(&mut a[1..]);
    }
    is_absent(on_size(LEN, outer));
}
