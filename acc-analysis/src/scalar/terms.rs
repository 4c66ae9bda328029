//! Numbered values: two expressions get one number only if they are sure to be equal.

use acc_ir::{ArrayId, InputId, Op, Ty, Value};
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Const(Value),
    Input(InputId),
    /// An unknown that owes nothing to the scalar under study.
    Fresh(usize),
    /// The scalar under study, as it stood at some moment.
    Own(usize),
    /// `version` changes wherever the array may.
    Load {
        array: ArrayId,
        version: usize,
        index: Id,
    },
    Call(String, Vec<Id>),
    Op(Op, Vec<Id>),
}

/// A condition and the value that it has.
pub type Literal = (Id, bool);

/// Which values of the scalar under study flow into a term.
#[derive(Clone, Copy, PartialEq)]
pub enum Taint {
    None,
    One(Id),
    Several,
}

struct Node {
    term: Term,
    taint: Taint,
    /// Its value where the scalar is `false` and where it is `true`.
    given: [Option<bool>; 2],
}

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    index: HashMap<Term, Id>,
    /// No choice is simplified in a way that hides whether the scalar flows into it.
    pub keeps_flow: bool,
}

impl Terms {
    pub fn get(&self, id: Id) -> &Term {
        &self.nodes[id.0].term
    }

    pub fn taint(&self, id: Id) -> Taint {
        self.nodes[id.0].taint
    }

    pub fn is_tainted(&self, id: Id) -> bool {
        self.taint(id) != Taint::None
    }

    /// The value of a `bool` term, if that of a `bool` scalar settles it.
    pub fn given(&self, id: Id, scalar: bool) -> Option<bool> {
        self.nodes[id.0].given[usize::from(scalar)]
    }

    pub fn fresh(&mut self) -> Id {
        self.add(Term::Fresh(self.nodes.len()))
    }

    pub fn own(&mut self) -> Id {
        self.add(Term::Own(self.nodes.len()))
    }

    /// A choice between `bool`s becomes the `&` or `|` that it spells.
    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let constant = |arm: Id, side: bool| match self.get(arm) {
            Term::Const(value) if value.ty() == Ty::Bool => Some(value.is_true()),
            _ => (arm == condition).then_some(side),
        };
        let negated = Term::Op(Op::Not, vec![condition]);
        let (op, operands) = match (constant(then, true), constant(otherwise, false)) {
            _ if self.keeps_flow && (then == otherwise || !self.is_tainted(condition)) => {
                (Op::Select, vec![condition, then, otherwise])
            }
            _ if then == otherwise => return then,
            (_, Some(false)) => (Op::And, vec![condition, then]),
            (Some(true), _) => (Op::Or, vec![condition, otherwise]),
            (Some(false), _) => (Op::And, vec![self.add(negated), otherwise]),
            (_, Some(true)) => (Op::Or, vec![self.add(negated), then]),
            (None, None) => (Op::Select, vec![condition, then, otherwise]),
        };
        self.add(Term::Op(op, operands))
    }

    /// Adds the simplest literals that together say the same as this one.
    pub fn split(&self, (id, value): Literal, literals: &mut Vec<Literal>) {
        match (self.get(id), value) {
            (Term::Op(Op::Not, operands), _) => self.split((operands[0], !value), literals),
            (Term::Op(Op::And, operands), true) | (Term::Op(Op::Or, operands), false) => {
                operands.iter().for_each(|operand| self.split((*operand, value), literals));
            }
            _ => literals.push((id, value)),
        }
    }

    pub fn add(&mut self, term: Term) -> Id {
        if let Some(id) = self.index.get(&term) {
            return *id;
        }
        let id = Id(self.nodes.len());
        let taint = match &term {
            Term::Own(_) => Taint::One(id),
            Term::Load { index, .. } => self.taint(*index),
            Term::Call(_, operands) | Term::Op(_, operands) => {
                operands.iter().fold(Taint::None, |so_far, operand| match (so_far, self.taint(*operand)) {
                    (Taint::None, taint) | (taint, Taint::None) => taint,
                    (left, right) if left == right => left,
                    _ => Taint::Several,
                })
            }
            _ => Taint::None,
        };
        let given = [false, true].map(|scalar| self.evaluate(&term, scalar));
        self.index.insert(term.clone(), id);
        self.nodes.push(Node { term, taint, given });
        id
    }

    /// In three-valued logic.
    fn evaluate(&self, term: &Term, scalar: bool) -> Option<bool> {
        let (op, operands) = match term {
            Term::Own(_) => return Some(scalar),
            Term::Const(value) if value.ty() == Ty::Bool => return Some(value.is_true()),
            Term::Op(op, operands) => (op, operands.iter().map(|id| self.given(*id, scalar)).collect::<Vec<_>>()),
            _ => return None,
        };
        match (op, &operands[..]) {
            (Op::Not, &[a]) => a.map(|a| !a),
            (Op::And, _) if operands.contains(&Some(false)) => Some(false),
            (Op::Or, _) if operands.contains(&Some(true)) => Some(true),
            (Op::Select, &[Some(condition), a, b]) => [b, a][usize::from(condition)],
            (Op::And | Op::Or | Op::Select, &[.., a, b]) if a == b => a,
            _ => None,
        }
    }
}
