//! The PolyBench kernels give the plain functions' results on each device, and run in parallel.

#[allow(dead_code)]
#[path = "../benches/polybench/kernels/mod.rs"]
mod kernels;

use acc::Device;
use kernels::KERNELS;

#[test]
fn each_kernel_is_right_and_parallel_on_each_device() {
    let has_cuda = std::env::var_os("ACC_TEST_CUDA").is_some();
    let mut failures = Vec::new();
    for kernel in KERNELS {
        for sizes in [[35, 38, 41, 33], [9, 11, 3, 5], [3, 3, 1, 2]] {
            let mut expected = (kernel.data)(sizes);
            (kernel.plain)(&mut expected, sizes);
            for device in [Device::Emu, Device::Cpu, Device::Auto].into_iter().chain(has_cuda.then_some(Device::Cuda)) {
                let mut data = (kernel.data)(sizes);
                let ((), stats) = acc::measure(|| acc::on(device, || (kernel.annotated)(&mut data, sizes)));
                assert!(data.error(&expected) < 1e-9, "{} is wrong on {device} at {sizes:?}", kernel.name);
                let in_order =
                    stats.nests.iter().filter(|nest| !nest.parallel && device != Device::Auto && sizes[0] > 3);
                failures
                    .extend(in_order.map(|nest| format!("{} on {device} at {sizes:?}: {}", kernel.name, nest.reason)));
            }
        }
    }
    assert_eq!(KERNELS.len(), 30);
    assert!(failures.is_empty(), "{failures:#?}");
}
