//! Times the PolyBench kernels at their large size, from host arrays to host arrays, and prints a table.
//!
//! `cargo bench --bench polybench -- [DEVICE]... [KERNEL]...`. The devices are `auto`, `cpu` and `cuda`; by default all.

mod kernels;

use acc::Device;
use kernels::{Data, KERNELS, Kernel, Sizes};
use std::time::Instant;

/// A kernel that takes less than this in all is run again, and its best time counts.
const ENOUGH_SECONDS: f64 = 1.0;
const MOST_RUNS: usize = 25;

fn time(kernel: &Kernel, input: &Data, run: impl Fn(&mut Data, Sizes)) -> (f64, Data) {
    let (mut times, mut data) = (Vec::new(), input.clone());
    while times.len() < MOST_RUNS && times.iter().sum::<f64>() < ENOUGH_SECONDS {
        data.clone_from(input);
        let started = Instant::now();
        run(&mut data, std::hint::black_box(kernel.large));
        times.push(started.elapsed().as_secs_f64());
    }
    (times.into_iter().fold(f64::INFINITY, f64::min) * 1e3, data)
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let is_named = |name: &str| words.iter().any(|word| word == name);
    let mut devices = vec![Device::Cpu, Device::Cuda, Device::Auto];
    if devices.iter().any(|device| is_named(&device.to_string())) {
        devices.retain(|device| is_named(&device.to_string()));
    }
    let takes_all = !KERNELS.iter().any(|kernel| is_named(kernel.name));
    println!(
        "| kernel | plain, ms |{} `auto` takes |",
        devices.iter().map(|it| format!(" `{it}` |")).collect::<String>()
    );
    println!("|---|{}---|", "--:|".repeat(devices.len() + 1));
    for kernel in KERNELS.iter().filter(|kernel| takes_all || is_named(kernel.name)) {
        let input = (kernel.data)(kernel.large);
        let (plain, expected) = time(kernel, &input, kernel.plain);
        print!("| {} | {plain:.2} |", kernel.name);
        let _ = std::io::Write::flush(&mut std::io::stdout());
        for &device in &devices {
            let (time, found) = time(kernel, &input, |data, sizes| acc::on(device, || (kernel.annotated)(data, sizes)));
            print!(" {time:.2}{} |", if found.error(&expected) < 1e-9 { "" } else { " WRONG" });
        }
        let chosen = devices
            .contains(&Device::Auto)
            .then(|| acc::measure(|| (kernel.annotated)(&mut input.clone(), kernel.large)));
        println!(" {} |", chosen.map_or(String::new(), |((), stats)| stats.device.to_string()));
    }
}
