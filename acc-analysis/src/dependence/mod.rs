//! Whether two points of a nest can touch one element. `README.md` in this folder has the design.

mod accesses;
mod delinearise;
mod diophantine;
mod meeting;
mod numeric;
mod omega;
mod order;
mod storage;
mod symbolic;

pub use numeric::prove_independent;
pub use order::{Independent, Iterations, Order, Sites, Skew};
pub use storage::{FixedCell, Scratch};
pub use symbolic::Dependences;

use crate::outline::Level;

/// Whether `unsafe(independent)` answers for the loop at `depth`. The user vouches for one run of that loop, so any
/// loop around it must be an axis, which has its own test, or be vouched for too.
fn is_vouched_for(band: &[Level], axes: &[usize], depth: usize) -> bool {
    let vouched = |depth: usize| band[depth].counted.clauses.independent;
    vouched(depth) && (0..depth).all(|outer| axes.contains(&outer) || vouched(outer))
}
