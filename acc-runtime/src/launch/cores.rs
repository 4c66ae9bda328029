//! A launch on the cores: the user's own statements in tiles where that is sound, else kernel IR.

use super::snapshot::Snapshot;
use super::{Launch, Outcome};
use crate::residency::{Binding, Exchange, Held, memory_of};
use crate::tile::{Handle, Tile, can_mute_panics, faults};
use crate::{Device, report};
use acc_analysis::Role;
use acc_device::Result;
use acc_ir::{Chunking, Stmt, Value};
use acc_link::{ArraySource, Shape};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

/// About ten microseconds: enough to pay for fetching a tile.
const TILE_WORK: f64 = 50_000.0;

/// The machine's cores decide this, not the pool's threads, so a sum has the same order in whichever pool it runs.
static MOST_TILES: LazyLock<usize> = LazyLock::new(|| 64 * std::thread::available_parallelism().map_or(1, usize::from));

/// The handles that all tiles start from.
struct Shared<'a>(&'a [Handle]);

// SAFETY: tiles only read the captures, and the survey has shown that they use different elements of written arrays.
unsafe impl Sync for Shared<'_> {}

impl Shared<'_> {
    fn handles(&self) -> &[Handle] {
        self.0
    }
}

impl Launch<'_> {
    /// The body of a tile, if this launch can use it.
    pub fn tiles(&self) -> crate::tile::Tiles<'_> {
        let axis = self.plan.axes.first()?;
        let fits = self.ready.can_tile
            && self.call.source.tiled_depth == Some(axis.depth)
&& !self.plan.has_scans()
            && !self.ready.linked.derived_loops.contains(&axis.var)
            && self.ready.linked.nest.vars[axis.var.0].ty.bits() <= usize::BITS
            // A tile's part of a sum may overflow where the whole does not, and a fault needs unwinding.
            && !self.survey.false_alarms
            && (self.survey.unproven.is_empty() || cfg!(panic = "unwind") && can_mute_panics());
        self.call.tiles.filter(|_| fits)
    }

    pub fn has_columns(&self) -> bool {
        self.arguments.arrays.iter().any(|array| array.column.is_some())
    }

    /// Kernel IR works on flat arrays, so the cores then copy columns in and out as a GPU does.
    pub fn needs_flat_copies(&self) -> bool {
        self.has_columns() && self.tiles().is_none()
    }

    pub fn on_cores(&self) -> Result<Outcome> {
        self.arguments.fetch_mirrors(self.ready);
        let mut held = self.call.frame.held.borrow_mut();
        let Held::Cores(exchange) = self.held_on(&mut held, Device::Cpu, true)? else {
            unreachable!("the device is the cores")
        };
        let (mut bindings, copy) =
            (self.bindings(), self.plan.copy.filter(|_| self.is_exact_copy() && !self.has_columns()));
        let tiles = self.tiles().filter(|_| copy.is_none());
        exchange.admit(&mut bindings, |array| match self.ready.linked.arrays[array] {
            ArraySource::Capture(capture) => tiles.is_none() || self.call.source.uses[capture].is_only_viewed,
            ArraySource::Table(_) => true,
            _ => tiles.is_none(),
        })?;
        if let Some((to, from)) = copy {
            return self.copy(exchange, &bindings, to.0, from.0).map(|()| Outcome::Finished(Vec::new()));
        }
        let restorable = self.survey.restore.iter().map(|array| &bindings[array.0]);
        let saved: Vec<Snapshot> = restorable.map(|it| Snapshot::of(it.array, &it.footprint.writes)).collect();
        let outcome = match tiles {
            Some(body) => self.run_tiles(body, &bindings),
            None => self.run_kernels(&mut exchange.lease, bindings.iter().map(|it| memory_of(&it.array)).collect())?,
        };
        if let Outcome::Faulted { .. } = outcome {
            saved.into_iter().for_each(|mut snapshot| snapshot.exchange());
            return Ok(Outcome::Faulted { is_restored: !(0..bindings.len()).any(|array| self.is_spoilt(array)) });
        }
        Ok(outcome)
    }

    fn copy(&self, exchange: &mut Exchange, bindings: &[Binding], to: usize, from: usize) -> Result<()> {
        let cells = &bindings[to].footprint.writes;
        if exchange.try_swap(self.arguments.arrays[to], self.arguments.arrays[from], cells)? {
            self.swapped();
            return Ok(());
        }
        report::launch(&self.call.source.location, Device::Cpu, || "a copy".into());
        exchange.copy(&bindings[to].array, &bindings[from].array, cells)
    }

    fn iterations_per_tile(&self, count: usize) -> usize {
        let mut chunking = None;
        acc_ir::walk(&self.ready.linked.nest.body, &mut |stmt| match stmt {
            Stmt::For(axis) if axis.var == self.plan.axes[0].var => chunking = axis.clauses.chunking,
            _ => {}
        });
        match chunking {
            Some(Chunking::Cyclic(iterations)) => iterations as usize,
            Some(Chunking::Block) => count.div_ceil((self.call.frame.backends.threads)()),
            None => count.div_ceil(((self.work / TILE_WORK) as usize).clamp(4, *MOST_TILES)),
        }
    }

    fn run_tiles(&self, body: &(dyn Fn(&Tile) + Sync), bindings: &[Binding]) -> Outcome {
        let (ready, extent) = (self.ready, self.survey.extents[0]);
        let handle = |capture: &crate::capture::Capture| Handle {
            address: capture.address,
            elements: (std::ptr::null_mut(), 0),
            is_private: false,
        };
        let mut handles: SmallVec<[Handle; 16]> = self.call.captures.iter().map(handle).collect();
        for ((handle, ty), _) in
            handles.iter_mut().zip(&ready.types).zip(self.call.source.uses).filter(|(_, used)| used.is_viewed)
        {
            if let Shape::Sequence(sequence) = ty.shape {
                // SAFETY: the sequence comes from the type of this capture, which is live.
                handle.elements = unsafe { (sequence.elements)(handle.address) };
            }
        }
        for (source, binding) in ready.linked.arrays.iter().zip(bindings) {
            if let ArraySource::Capture(capture) = source {
                handles[*capture].elements = (binding.array.first, binding.array.len);
            }
        }
        let (roles, mut totals) = (&self.plan.roles, self.starts());
        let identity = |(role, start): (&Role, &Value)| match role {
            Role::Reduction(reduction) => acc_compile::identity(reduction.op, start.ty()),
            _ => *start,
        };
        let identities: Vec<Value> = roles.iter().zip(&totals).map(identity).collect();

        let (count, is_checked) = (extent.count as usize, !self.survey.unproven.is_empty());
        let each = self.iterations_per_tile(count);
        let tiles = count.div_ceil(each);
        self.call.tell(|| format!("runs as tiles on the cores{}", if is_checked { ", with checks" } else { "" }));
        report::launch(&self.call.source.location, Device::Cpu, || format!("{tiles} tiles of {each} iterations"));
        let parts: Vec<OnceLock<Vec<Value>>> =
            (0..if roles.is_empty() { 0 } else { tiles }).map(|_| OnceLock::new()).collect();
        let (shared, faulted) = (&Shared(&handles), AtomicBool::new(false));
        (self.call.frame.backends.for_each)(tiles, &|k| {
            let handles = shared.handles();
            let run = |handles: &[Handle]| {
                let tile = Tile {
                    handles,
                    lo: extent.lo as u64,
                    skip: k * each,
                    take: each.min(count - k * each),
                    is_checked,
                };
                if !faulted.load(Ordering::Relaxed) && faults(|| body(&tile)) {
                    faulted.store(true, Ordering::Relaxed);
                }
            };
            match parts.get(k) {
                Some(part) => _ = part.set(with_private(ready, handles, &identities, run)),
                None => run(handles),
            }
        });
        if faulted.into_inner() {
            return Outcome::Faulted { is_restored: true };
        }
        for part in parts.iter().filter_map(OnceLock::get) {
            for ((total, value), role) in totals.iter_mut().zip(part).zip(roles) {
                *total =
                    if let Role::Reduction(it) = role { acc_compile::combine(it.op, *total, *value) } else { *value };
            }
        }
        Outcome::Finished(totals)
    }
}

/// Runs a tile with carried scalars of its own, and gives their values.
fn with_private(
    ready: &crate::nest::Ready,
    shared: &[Handle],
    starts: &[Value],
    run: impl FnOnce(&[Handle]),
) -> Vec<Value> {
    // Each has room for its value, and for a reference to that if the user's variable is one.
    let mut storage: SmallVec<[(u128, *mut u8); 4]> = starts.iter().map(|_| (0, std::ptr::null_mut())).collect();
    let (mut handles, first) = (SmallVec::<[Handle; 16]>::from_slice(shared), storage.as_mut_ptr());
    // SAFETY: every pointer is to a field of `storage`, which outlives the tile, and each value fits in its field.
    unsafe {
        let value = |k: usize| (&raw mut (*first.add(k)).0).cast::<u8>();
        for (k, start) in starts.iter().enumerate() {
            let (capture, reference) = (ready.carrier(k), &raw mut (*first.add(k)).1);
            start.write(value(k));
            reference.write(value(k));
            handles[capture].address =
                if let Shape::Reference(_) = ready.types[capture].shape { reference.cast() } else { value(k) };
            handles[capture].is_private = true;
        }
        run(&handles);
        starts.iter().enumerate().map(|(k, start)| Value::read(start.ty(), value(k))).collect()
    }
}
