//! Uses the emulator through the device interface.

mod atomics;
mod kernels;
mod memory;
mod rig;
mod violations;
