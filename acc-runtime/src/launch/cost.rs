//! How `auto` chooses. Its times are estimates, never clocks, so a program makes the same choices on every run.
//!
//! A nest cannot know how often its time loop will come round. So it stays on the host until the time that the GPU
//! would have saved has paid for moving there, which costs at most twice as much as knowing the future would.

use super::Launch;
use crate::backends::cuda_works;
use crate::frame::Frame;
use crate::residency::Held;
use crate::{Device, lock};
use acc_device::Error;
use acc_rewrite::Estimate;
use std::cell::Cell;
use std::fmt::Arguments;
use std::sync::{Mutex, Once};

/// With fewer operations than this, waking the pool takes longer than the loop.
pub const LEAST_WORK: f64 = 150_000.0;
pub const TOO_LITTLE: &str = "there is too little work to share";

// In seconds.
const OPERATION: f64 = 0.15e-9;
const INTERPRETED_OPERATION: f64 = 0.8e-9;
const GPU_OPERATION: f64 = 3e-9;
const POOL_ENTRY: f64 = 20e-6;
const GPU_LAUNCH: f64 = 8e-6;
const COMPILE: f64 = 0.05;
const CUDA_START: f64 = 0.3;

// In bytes a second.
const CORE_BANDWIDTH: f64 = 12e9;
const COLUMN_BANDWIDTH: f64 = 1e9;
const GPU_BANDWIDTH: f64 = 1e12;
const BUS_BANDWIDTH: f64 = 8e9;

/// Cores that fill the host's memory channels.
const SATURATING_CORES: f64 = 6.0;

/// What earlier regions would have saved after their own transfers. It goes towards starting CUDA.
static SAVINGS: Mutex<f64> = Mutex::new(0.0);

/// Starting the pool and surveying a nest take as long as about this many operations.
const START_UP_WORK: f64 = 8e6;

/// Whether this much work is better left to the plain loop. So is all work until it adds up to the cost of starting.
pub fn is_too_little(work: f64) -> bool {
    thread_local!(static SO_FAR: Cell<f64> = const { Cell::new(0.0) });
    work < LEAST_WORK || {
        SO_FAR.set(SO_FAR.get() + work);
        SO_FAR.get() < START_UP_WORK
    }
}

pub fn plain_seconds(work: f64) -> f64 {
    work * OPERATION
}

/// Says why once, and keeps this call of the region on the host.
pub fn give_up_on_gpu(frame: &Frame, why: Arguments) {
    static SAID: Once = Once::new();
    SAID.call_once(|| eprintln!("acc: {why}"));
    frame.forgone.set(f64::NEG_INFINITY);
}

impl Launch<'_> {
    /// Whether there are too few points to keep a device busy, each with enough work to share on its own.
    pub fn is_too_coarse(&self) -> bool {
        self.points() < 256.0 && self.work / self.points() > 10.0 * LEAST_WORK
    }

    pub fn cheapest(&self, on_gpu: &Launch) -> Device {
        let sizes = self.survey.footprints.iter().zip(&self.arguments.arrays);
        let bytes: SmallBytes =
            sizes.map(|(it, array)| ((it.needs.count() + it.writes.count()) * array.ty.bytes()) as f64).collect();
        let traffic: f64 = bytes.iter().sum();

        let is_compiled = self.tiles().is_some() || self.is_exact_copy() && !self.has_columns();
        let estimate = self.estimate();
        let shares =
            if is_compiled { self.survey.extents[0].count as f64 } else { estimate.work / estimate.span.max(1.0) };
        let threads = ((self.call.frame.backends.threads)() as f64).min(shares);
        let on_host = |operation: f64, threads: f64| {
            (self.work * operation / threads).max(traffic / (CORE_BANDWIDTH * threads.min(SATURATING_CORES)))
        };
        let plain = on_host(OPERATION, 1.0);
        let copying = if self.needs_flat_copies() { traffic / COLUMN_BANDWIDTH } else { 0.0 };
        let cores = estimate.launches * POOL_ENTRY
            + copying
            + on_host(if is_compiled { OPERATION } else { INTERPRETED_OPERATION }, threads);
        let (device, host) = if cores < plain { (Device::Cpu, cores) } else { (Device::Seq, plain) };

        let gpu = on_gpu.gpu_seconds(traffic);
        if cuda_works() != Some(false) && on_gpu.gpu_pays(host - gpu, &bytes) && self.gpu_opens() {
            self.call.tell(|| "`auto` takes the GPU: the time that it saves has paid for the transfers".into());
            return Device::Cuda;
        }
        if device == Device::Cpu {
            self.call.tell(|| match cuda_works() {
                Some(false) => "`auto` takes the cores: there is no GPU that it can use".into(),
                _ => "`auto` takes the cores: a GPU would not yet have paid for its transfers".into(),
            });
        }
        device
    }

    fn estimate(&self) -> Estimate {
        self.rewritten.map_or_else(
            || Estimate::of(self.work, self.points(), !self.nest.carried.is_empty()),
            |it| it.recipe.estimate,
        )
    }

    fn gpu_seconds(&self, traffic: f64) -> f64 {
        let Estimate { launches, waits, span, .. } = self.estimate();
        (launches + waits) * GPU_LAUNCH + (span * GPU_OPERATION).max(traffic / GPU_BANDWIDTH)
    }

    fn gpu_pays(&self, saving: f64, bytes: &[f64]) -> bool {
        let (frame, mut there, mut back) = (self.call.frame, 0.0, 0.0);
        let held = frame.held.borrow();
        let resident = if let Some(Held::Device(resident)) = held.as_deref() { Some(resident) } else { None };
        for (k, ((array, bytes), written)) in
            self.arguments.arrays.iter().zip(bytes).zip(&self.ready.written).enumerate()
        {
            // A mirror is meant to cross once in a long run.
            if let Some((_, replica)) = self.arguments.replicas().find(|(mirror, _)| *mirror == k) {
                back += if replica.is_present() { array.bytes() as f64 } else { 0.0 };
                continue;
            }
            match resident.and_then(|resident| resident.find(array)) {
                // What the host writes has to go to the device again.
                Some(entry) => {
                    back +=
                        ((entry.dirty.count() + usize::from(*written) * entry.valid.count()) * array.ty.bytes()) as f64
                }
                None => there += bytes,
            }
        }
        let forgone = frame.forgone.get() + saving.max(0.0);
        let surplus = forgone + saving.min(0.0) + (back - there) / BUS_BANDWIDTH;
        let mut pays = surplus > 0.0 && saving + back / BUS_BANDWIDTH > 0.0;
        if pays
            && resident.is_none()
            && !self.rewritten.map_or(self.variants[0].get().is_some(), |it| it.is_compiled(0))
        {
            let mut savings = lock(&SAVINGS);
            *savings += saving.min(surplus);
            pays = *savings > if cuda_works().is_none() { CUDA_START + COMPILE } else { COMPILE };
            if pays {
                *savings = 0.0;
            }
        }
        frame.forgone.set(if pays { 0.0 } else { forgone });
        pays
    }

    fn gpu_opens(&self) -> bool {
        match self.call.frame.backends.open(Device::Cuda) {
            Ok(_) => return true,
            Err(Error::Absent(_)) => {}
            Err(error) => give_up_on_gpu(self.call.frame, format_args!("running on the cores: {error}")),
        }
        false
    }
}

type SmallBytes = smallvec::SmallVec<[f64; 8]>;
