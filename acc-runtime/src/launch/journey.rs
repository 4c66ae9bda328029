//! When going to the GPU pays.
//!
//! Where the number of steps is known, they all count at once. Elsewhere each counts as it passes, which costs at most
//! twice as much as knowing the future would.

use std::cell::Cell;
use std::fmt;

/// The estimates for one run of a nest, in seconds.
pub struct Reasoning {
    pub plain: f64,
    pub cores: f64,
    pub gpu: Option<Journey>,
}

#[derive(Clone, Copy)]
pub struct Journey {
    pub kernels: f64,
    /// The transfers that the GPU needs, and those that the host does.
    pub there: f64,
    pub back: f64,
    /// Starting CUDA and compiling, where they are still to come.
    pub set_up: f64,
    pub runs: f64,
}

impl Journey {
    /// `saving` is that of one run. Until it pays, it adds to what this region has `forgone`, and to what all regions
    /// have put by for the set-up.
    pub fn pays(self, saving: f64, forgone: &Cell<f64>, put_by: &mut f64) -> bool {
        let so_far = forgone.get() + saving.max(0.0);
        let (surplus, to_come) =
            (so_far + saving.min(0.0) + self.back - self.there, (self.runs - 1.0) * saving.max(0.0));
        let mut pays = surplus + to_come > 0.0 && saving + self.back > 0.0;
        if pays && self.set_up > 0.0 {
            pays = *put_by + saving.min(surplus) + to_come > self.set_up;
            *put_by = if pays { 0.0 } else { *put_by + saving.min(surplus).max(0.0) };
        }
        forgone.set(if pays { 0.0 } else { so_far });
        pays
    }
}

impl fmt::Display for Reasoning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = |seconds: f64| match seconds {
            ..1e-3 => format!("{:.0} µs", seconds * 1e6),
            ..1.0 => format!("{:.1} ms", seconds * 1e3),
            _ => format!("{seconds:.1} s"),
        };
        write!(f, "it expects {} as written and {} on the cores", time(self.plain), time(self.cores))?;
        let Some(Journey { kernels, there, back, set_up, runs }) = self.gpu else {
            return write!(f, ", and there is no GPU that it can use");
        };
        write!(f, ", against {} on a GPU", time(kernels))?;
        let extras = [(there, "to move the data there"), (set_up, "to start and compile"), (back, "to leave the GPU")];
        for (seconds, purpose) in extras.into_iter().filter(|(seconds, _)| *seconds > 0.0) {
            write!(f, ", {} {purpose}", time(seconds))?;
        }
        if runs > 1.0 { write!(f, ", with {runs:.0} runs to come") } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLD: Journey = Journey { kernels: 1e-4, there: 0.0105, back: 0.0, set_up: 0.35, runs: 1.0 };

    /// The first of many steps that runs on the GPU.
    fn first_step(journey: Journey, saving: f64) -> Option<usize> {
        let (forgone, mut put_by) = (Cell::new(0.0), 0.0);
        (0..1000).position(|_| journey.pays(saving, &forgone, &mut put_by))
    }

    #[test]
    fn a_long_counted_loop_moves_at_once_and_a_short_one_does_not() {
        assert_eq!(first_step(Journey { runs: 1000.0, ..COLD }, 1e-3), Some(0));
        assert!(!Journey { runs: 100.0, ..COLD }.pays(1e-3, &Cell::new(0.0), &mut 0.0));
    }

    #[test]
    fn an_open_loop_moves_once_it_has_lost_what_moving_costs() {
        assert_eq!(first_step(Journey { set_up: 0.0, ..COLD }, 1e-3), Some(10));
        assert_eq!(first_step(COLD, 1e-3), Some(360));
    }

    #[test]
    fn calls_that_never_pay_for_their_transfers_never_start_cuda() {
        let mut put_by = 0.0;
        assert!(!(0..100_000).any(|_| COLD.pays(1e-3, &Cell::new(0.0), &mut put_by)));
    }

    #[test]
    fn a_small_nest_follows_data_that_is_there() {
        assert_eq!(first_step(Journey { there: 0.0, back: 0.01, set_up: 0.0, ..COLD }, -1e-5), Some(0));
    }

    #[test]
    fn the_reasoning_gives_each_time() {
        assert_eq!(
            Reasoning { plain: 2.0, cores: 0.25, gpu: Some(Journey { runs: 40.0, ..COLD }) }.to_string(),
            "it expects 2.0 s as written and 250.0 ms on the cores, against 100 µs on a GPU, \
             10.5 ms to move the data there, 350.0 ms to start and compile, with 40 runs to come"
        );
    }
}
