//! Shares numbered pieces of work among rayon's threads.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, Thread};

/// How often the caller looks whether its helpers have ended, before it sleeps.
const PATIENCE: usize = 2000;

/// In a job's count of helpers: no more may join.
const CLOSED: usize = 1 << (usize::BITS - 1);

pub fn threads() -> usize {
    rayon::current_num_threads()
}

/// Calls `work` with each number below `count`.
///
/// The caller's thread joins in, so work starts before the pool wakes, and it does not wait for a thread that has not
/// started. So a busy machine or a busy pool costs no more than running alone. Each thread has a stretch of its own,
/// because neighbouring pieces share data, and then helps with the others.
pub fn for_each(count: usize, work: &(dyn Fn(usize) + Sync)) {
    let workers = if count > 1 { threads().min(count) } else { count };
    if workers <= 1 {
        return (0..count).for_each(work);
    }
    let boundary = |worker: usize| count / workers * worker + worker.min(count % workers);
    let job = Arc::new(Job {
        // SAFETY: only the lifetime changes. `work` is called between `join` and `leave`, and `close` waits for that.
        work: unsafe { std::mem::transmute::<*const (dyn Fn(usize) + Sync + '_), *const Work>(work) },
        stretches: (0..workers).map(|k| Stretch { next: boundary(k).into(), end: boundary(k + 1) }).collect(),
        helpers: AtomicUsize::new(0),
        caller: thread::current(),
        panic: Mutex::new(None),
    });
    job.recruit(0);
    job.drain(0);
    job.close();
    if let Some(panic) = job.panic.lock().unwrap_or_else(PoisonError::into_inner).take() {
        panic::resume_unwind(panic);
    }
}

type Work = dyn Fn(usize) + Sync;

/// A cache line for each, or the threads would contend.
#[repr(align(128))]
struct Stretch {
    next: AtomicUsize,
    end: usize,
}

struct Job {
    work: *const Work,
    stretches: Vec<Stretch>,
    helpers: AtomicUsize,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: the pointer is a shared reference to something `Sync`.
unsafe impl Send for Job {}
// SAFETY: as for `Send`.
unsafe impl Sync for Job {}

impl Job {
    /// Waking a thread takes microseconds, so each wakes only a few others.
    fn recruit(self: &Arc<Job>, by: usize) {
        const FAN: usize = 4;
        for worker in (FAN * by + 1..self.stretches.len()).take(FAN) {
            let job = self.clone();
            rayon::spawn(move || {
                if job.join() {
                    job.recruit(worker);
                    job.drain(worker);
                    job.leave();
                }
            });
        }
    }

    fn join(&self) -> bool {
        self.helpers.fetch_update(Ordering::Acquire, Ordering::Relaxed, |n| (n & CLOSED == 0).then_some(n + 1)).is_ok()
    }

    fn leave(&self) {
        if self.helpers.fetch_sub(1, Ordering::Release) == CLOSED + 1 {
            self.caller.unpark();
        }
    }

    fn drain(&self, worker: usize) {
        // SAFETY: this is the caller, or a helper that it waits for.
        let work = unsafe { &*self.work };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for Stretch { next, end } in self.stretches[worker..].iter().chain(&self.stretches[..worker]) {
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|k| k < end).for_each(work);
            }
        }));
        if let Err(panic) = outcome {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic);
        }
    }

    fn close(&self) {
        self.helpers.fetch_or(CLOSED, Ordering::Relaxed);
        for round in (0..).take_while(|_| self.helpers.load(Ordering::Acquire) != CLOSED) {
            if round < PATIENCE { std::hint::spin_loop() } else { thread::park() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_runs_once_also_from_inside_the_pool() {
        let runs: Vec<AtomicUsize> = (0..7 * 13).map(|_| AtomicUsize::new(0)).collect();
        for_each(7, &|outer| for_each(13, &|inner| _ = runs[outer * 13 + inner].fetch_add(1, Ordering::Relaxed)));
        assert!(runs.iter().all(|count| count.load(Ordering::Relaxed) == 1));
    }

    #[test]
    fn a_pool_that_is_busy_is_not_waited_for() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let (done, runs) = (std::sync::Barrier::new(2), AtomicUsize::new(0));
        pool.broadcast(|context| {
            if context.index() == 0 {
                for_each(9, &|_| _ = runs.fetch_add(1, Ordering::Relaxed));
            }
            done.wait();
        });
        assert_eq!(runs.into_inner(), 9);
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        assert!(panic::catch_unwind(|| for_each(50, &|k| assert_ne!(k, 40))).is_err());
    }
}
