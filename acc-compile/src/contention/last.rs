//! A scatter in which the last store wins. A first kernel stamps each element with the rank of the last point that
//! stores to it, and in the second only that point does.

use super::{add_board, expand, rank};
use crate::build::{Arithmetic, Declarations, when};
use crate::pass::{self, Draft};
use crate::schedule::Parameter;
use acc_analysis::Writing;
use acc_ir::{ArrayId, Bank, Expr, ExprKind, Kernel, Op, Stmt, ThreadStmt, Ty, Update};

/// A word for each element of each such array up to the last that may be stored to, one array after the other.
pub struct Stamps {
    board: ArrayId,
    starts: Vec<(ArrayId, Expr)>,
}

impl Stamps {
    pub fn declare(draft: &mut Draft) -> Stamps {
        let (mut starts, mut end) = (vec![], Expr::int(Ty::USIZE, 0));
        for scatter in draft.plan.scatters.iter().filter(|scatter| scatter.writing == Writing::Last) {
            starts.push((scatter.array, end.clone()));
            end = end.plus(draft.parameter(Parameter::Stamps(scatter.array)));
        }
        Stamps { board: if starts.is_empty() { ArrayId(0) } else { add_board(draft, "stamps") }, starts }
    }

    /// Makes a store only if its point has the stamp.
    pub fn guard(&self, draft: &mut Draft, store: Stmt) -> Stmt {
        let Stmt::Store { array, index, .. } = &store else { unreachable!("only a store is guarded") };
        let (_, start) = self.starts.iter().find(|(it, _)| it == array).expect("each such array has stamps");
        let (index, site) = (Box::new(start.clone().plus(index.clone())), draft.kernel.add_site("a stamp".into()));
        let stamp = Expr { ty: Ty::U64, kind: ExprKind::Load { array: self.board, index, site } };
        when(stamp.binary(Op::Eq, rank(draft)), vec![store])
    }
}

/// The kernel that stamps, given the one that stores. It has no other effect.
pub fn claiming(draft: &Draft) -> Option<Kernel> {
    draft.plan.scatters.iter().find(|scatter| scatter.writing == Writing::Last)?;
    let mut kernel = Kernel { name: format!("{}_claim", draft.kernel.name), ..draft.kernel.clone() };
    let board = ArrayId(kernel.buffers.len() - 1);
    expand(&mut kernel.body, &mut |stmt| match &stmt {
        Stmt::If { condition, .. }
            if let [Expr { kind: ExprKind::Load { array, index, .. }, .. }, rank] = condition.children()
                && *array == board =>
        {
            let (update, index, value) = (Update::Combine(Op::Max), (**index).clone(), rank.clone());
            vec![Stmt::Thread(ThreadStmt::Atomic { update, bank: Bank::Global(board), index, value, old: None })]
        }
        Stmt::Store { .. }
        | Stmt::Thread(
            ThreadStmt::StoreVector { .. }
            | ThreadStmt::Atomic { .. }
            | ThreadStmt::AtomicStore { .. }
            | ThreadStmt::Publish { .. }
            | ThreadStmt::Fault,
        ) => vec![],
        _ => vec![stmt],
    });
    pass::prune(&mut kernel);
    Some(kernel)
}
