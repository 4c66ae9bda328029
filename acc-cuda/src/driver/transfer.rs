//! Copies strips with as few calls as the driver allows.

use super::{Stream, check};
use acc_device::{Memory, Result};
use acc_ir::{Stack, Strip};
use cudarc::driver::sys::{self, CUmemorytype, CUresult};
use std::ptr::null_mut;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Host(*mut u8),
    Device(u64),
}

impl Place {
    fn offset(self, bytes: usize) -> Place {
        match self {
            Place::Host(pointer) => Place::Host(pointer.wrapping_add(bytes)),
            Place::Device(address) => Place::Device(address + bytes as u64),
        }
    }

    /// As a two-dimensional copy describes it.
    fn fields(self) -> (CUmemorytype, *mut u8, u64) {
        match self {
            Place::Host(pointer) => (CUmemorytype::CU_MEMORYTYPE_HOST, pointer, 0),
            Place::Device(address) => (CUmemorytype::CU_MEMORYTYPE_DEVICE, null_mut(), address),
        }
    }
}

/// `rows` runs of `width` bytes.
#[derive(Debug, PartialEq)]
pub struct Transfer {
    to: Place,
    to_pitch: usize,
    from: Place,
    from_pitch: usize,
    width: usize,
    rows: usize,
}

impl Transfer {
    /// The strips have the same `len` and `count`.
    pub fn new((to, to_strip): (Place, Strip), (from, from_strip): (Place, Strip)) -> Transfer {
        let Strip { len, count, .. } = to_strip;
        let (to_pitch, from_pitch) = (to_strip.stride, from_strip.stride);
        let (width, rows) = if to_pitch == len && from_pitch == len { (len * count, 1) } else { (len, count) };
        let (to, from) = (to.offset(to_strip.start), from.offset(from_strip.start));
        Transfer { to, to_pitch, from, from_pitch, width, rows }
    }

    /// # Safety
    /// Both places hold the rows until the stream has done the copy, and they do not overlap.
    pub unsafe fn queue(&self, stream: &Stream, max_pitch: usize) -> Result<()> {
        let is_planar = self.rows > 1 && self.to_pitch.max(self.from_pitch) <= max_pitch;
        // SAFETY: the caller vouches for the rows.
        unsafe {
            if is_planar && self.try_all_rows(stream)? {
                return Ok(());
            }
            (0..self.rows).try_for_each(|row| self.queue_row(row, stream))
        }
    }

    /// Copies the same bytes of two arrays.
    ///
    /// # Safety
    /// As for `queue`, for each strip of the stack.
    pub unsafe fn queue_stack(to: Place, from: Place, stack: Stack, stream: &Stream, max_pitch: usize) -> Result<()> {
        let transfer = |strip| Transfer::new((to, strip), (from, strip));
        let Stack { first, pitch, layers } = stack;
        let is_block = layers > 1 && first.stride > first.len && first.count > 1 && pitch % first.stride == 0;
        if is_block && first.stride <= max_pitch {
            let block = transfer(first).block(pitch / first.stride, layers);
            // SAFETY: the caller vouches for the strips, which are the rows of the block.
            match unsafe { sys::cuMemcpy3DAsync_v2(&block, stream.enter()?) } {
                CUresult::CUDA_ERROR_INVALID_VALUE => {}
                status => return check(status, "copy memory"),
            }
        }
        // SAFETY: the caller vouches for the strips, and the slices hold the same bytes.
        slices(stack).into_iter().try_for_each(|strip| unsafe { transfer(strip).queue(stream, max_pitch) })
    }

    /// Returns false if the driver refuses the shape.
    unsafe fn try_all_rows(&self, stream: &Stream) -> Result<bool> {
        let plane = self.plane();
        // SAFETY: the caller vouches for the rows.
        let mut status = unsafe { sys::cuMemcpy2DAsync_v2(&plane, stream.enter()?) };
        if status == CUresult::CUDA_ERROR_INVALID_VALUE {
            // The driver may refuse a pitch that it did not choose. The call that takes any pitch takes no stream.
            stream.wait()?;
            // SAFETY: as above, and the waits on either side keep the stream's order.
            status = unsafe { sys::cuMemcpy2DUnaligned_v2(&plane) };
            stream.context.wait()?;
        }
        match status {
            CUresult::CUDA_ERROR_INVALID_VALUE => Ok(false),
            _ => check(status, "copy memory").map(|()| true),
        }
    }

    unsafe fn queue_row(&self, row: usize, stream: &Stream) -> Result<()> {
        let (bytes, stream) = (self.width, stream.enter()?);
        // SAFETY: the caller vouches for the rows.
        let status = unsafe {
            match (self.to.offset(row * self.to_pitch), self.from.offset(row * self.from_pitch)) {
                (Place::Device(to), Place::Host(from)) => sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream),
                (Place::Host(to), Place::Device(from)) => sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream),
                (Place::Device(to), Place::Device(from)) => sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                (Place::Host(_), Place::Host(_)) => unreachable!("one end of a transfer is on the device"),
            }
        };
        check(status, "copy memory")
    }

    fn plane(&self) -> sys::CUDA_MEMCPY2D {
        let ((to_type, to_host, to_device), (from_type, from_host, from_device)) =
            (self.to.fields(), self.from.fields());
        sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from_type,
            srcHost: from_host.cast(),
            srcDevice: from_device,
            srcArray: null_mut(),
            srcPitch: self.from_pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to_type,
            dstHost: to_host.cast(),
            dstDevice: to_device,
            dstArray: null_mut(),
            dstPitch: self.to_pitch,
            WidthInBytes: self.width,
            Height: self.rows,
        }
    }

    /// These rows in each of some layers, which lie `height` pitches apart.
    fn block(&self, height: usize, layers: usize) -> sys::CUDA_MEMCPY3D {
        let plane = self.plane();
        sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: plane.srcMemoryType,
            srcHost: plane.srcHost,
            srcDevice: plane.srcDevice,
            srcArray: null_mut(),
            reserved0: null_mut(),
            srcPitch: plane.srcPitch,
            srcHeight: height,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: plane.dstMemoryType,
            dstHost: plane.dstHost,
            dstDevice: plane.dstDevice,
            dstArray: null_mut(),
            reserved1: null_mut(),
            dstPitch: plane.dstPitch,
            dstHeight: height,
            WidthInBytes: self.width,
            Height: self.rows,
            Depth: layers,
        }
    }
}

/// # Safety
/// The allocation is live until the stream has done this.
pub unsafe fn clear(memory: Memory, stream: &Stream) -> Result<()> {
    // SAFETY: the caller vouches for the allocation.
    check(unsafe { sys::cuMemsetD8Async(memory.address, 0, memory.bytes, stream.enter()?) }, "clear memory")
}

/// A stack as its layers, or cut across them if that gives fewer strips.
fn slices(stack: Stack) -> Vec<Strip> {
    let Stack { first, pitch, layers } = stack;
    if layers <= first.count {
        return stack.strips().collect();
    }
    first.runs().map(|run| Strip { stride: pitch, count: layers, ..Strip::run(run) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_columns_are_two_copies_and_a_block_is_one_stack() {
        let rows: Vec<_> = (0..500).map(|row| Strip { start: 1001 * row + 3, len: 1, stride: 4, count: 2 }).collect();
        let column = |start| Strip { start, len: 1, stride: 1001, count: 500 };
        assert_eq!(Stack::gather(&rows).flat_map(slices).collect::<Vec<_>>(), [column(3), column(7)]);
        let block = Stack { first: Strip { start: 9, len: 20, stride: 100, count: 30 }, pitch: 10_000, layers: 40 };
        assert_eq!(Stack::gather(&block.strips().collect::<Vec<_>>()).collect::<Vec<_>>(), [block]);
    }

    #[test]
    fn rows_merge_only_if_they_touch_at_both_ends() {
        let dense = (Place::Device(1000), Strip { start: 4, len: 8, stride: 8, count: 5 });
        let sparse = (Place::Device(2000), Strip { start: 2, len: 8, stride: 64, count: 5 });
        let shape = |transfer: Transfer| (transfer.to, transfer.width, transfer.rows);
        assert_eq!(shape(Transfer::new(dense, dense)), (Place::Device(1004), 40, 1));
        assert_eq!(shape(Transfer::new(dense, sparse)), (Place::Device(1004), 8, 5));
        assert_eq!(shape(Transfer::new(sparse, dense)), (Place::Device(2002), 8, 5));
    }
}
