//! The accesses to written arrays, with symbolic indices, and how surely each is reached.

use crate::outline::escapes;
use crate::symbolic::{Meaning, Nature, Origin, Polynomial, Symbols};
use acc_ir::{ArrayId, Expr, ExprKind, Op, SiteId, Stmt, VarId};
use std::cell::Cell;
use std::collections::BTreeSet;

/// How many parts of a condition are looked at. One that is named twice counts twice.
const MOST_TESTS: usize = 256;

pub struct Access {
    pub array: ArrayId,
    pub site: SiteId,
    pub writes: bool,
    pub index: Polynomial,
    pub origin: Origin,
    pub reach: Reach,
    /// The loops on which the conditions around it depend.
    pub steered_by: BTreeSet<VarId>,
}

/// The iterations that reach a statement, from most to least predictable.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Always,
    /// Those in a region that inequalities cut out. Statements under the same conditions have the same number.
    Region(usize),
    /// Those that some other computed test picks, such as `i % 2 == 0`.
    Pattern,
    Data,
}

#[derive(Clone, Default)]
struct Context {
    reach: Reach,
    steered_by: BTreeSet<VarId>,
}

pub fn collect(symbols: &mut Symbols) -> Vec<Access> {
    let body = &symbols.outline.nest.body;
    let mut collector = Collector { symbols, accesses: vec![], regions: 0 };
    collector.visit(body, Context::default());
    collector.accesses
}

struct Collector<'s, 'a> {
    symbols: &'s mut Symbols<'a>,
    accesses: Vec<Access>,
    regions: usize,
}

impl<'a> Collector<'_, 'a> {
    fn visit(&mut self, body: &'a [Stmt], mut context: Context) {
        for stmt in body {
            for expr in stmt.exprs() {
                expr.walk(&mut |node| {
                    if let ExprKind::Load { array, index, site } = &node.kind {
                        self.record(*array, index, *site, false, &context);
                    }
                });
            }
            match stmt {
                Stmt::Store { array, index, site, .. } => self.record(*array, index, *site, true, &context),
                Stmt::If { condition, then, otherwise } => {
                    let [taken, skipped] = [true, false].map(|side| self.narrow(&context, condition, side));
                    self.visit(then, taken);
                    self.visit(otherwise, skipped.clone());
                    if matches!(then.last(), Some(Stmt::Exit(_))) && otherwise.is_empty() {
                        context = skipped;
                        continue;
                    }
                }
                _ => stmt.bodies().into_iter().for_each(|inner| self.visit(inner, context.clone())),
            }
            if escapes(stmt) {
                context.reach = Reach::Data;
            }
        }
    }

    fn record(&mut self, array: ArrayId, index: &Expr, site: SiteId, writes: bool, context: &Context) {
        if self.symbols.outline.written[array.0] {
            let index = self.symbols.polynomial(index);
            let origin = self.symbols.origin([&index]);
            let Context { reach, steered_by } = context.clone();
            self.accesses.push(Access { array, site, writes, index, origin, reach, steered_by });
        }
    }

    fn narrow(&mut self, context: &Context, condition: &Expr, side: bool) -> Context {
        let condition = self.symbols.polynomial(condition);
        let Origin { nature, mut loops } = self.symbols.origin([&condition]);
        self.regions += 1;
        let reach = match nature {
            Nature::Confined | Nature::Data => Reach::Data,
            _ if self.is_region(&condition, side, &Cell::new(MOST_TESTS)) => Reach::Region(self.regions),
            _ => Reach::Pattern,
        };
        loops.extend(&context.steered_by);
        Context { reach: reach.max(context.reach), steered_by: loops }
    }

    fn is_region(&self, condition: &Polynomial, side: bool, tests: &Cell<usize>) -> bool {
        let symbols = &*self.symbols;
        let is_affine = |value: &Polynomial| {
            value.symbols().all(|s| symbols.is_invariant(s) || matches!(symbols.meaning(s), Meaning::Counter { .. }))
        };
        condition.symbols().all(|symbol| match symbols.meaning(symbol) {
            _ if tests.replace(tests.get().saturating_sub(1)) == 0 => false,
            _ if symbols.is_invariant(symbol) => true,
            Meaning::Op(Op::Not, operands) => operands.iter().all(|inner| self.is_region(inner, !side, tests)),
            Meaning::Op(Op::And | Op::Or, operands) => operands.iter().all(|inner| self.is_region(inner, side, tests)),
            Meaning::Op(Op::Lt | Op::Le | Op::Gt | Op::Ge, operands) => operands.iter().all(is_affine),
            Meaning::Op(op @ (Op::Eq | Op::Ne), operands) => (*op == Op::Ne) == side && operands.iter().all(is_affine),
            _ => false,
        })
    }
}
