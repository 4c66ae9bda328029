//! Iteration over grids of one shape, as a loop for each axis.

use super::{pattern, product};
use crate::ArraySource;
use crate::emit::{Linker, Linking, binary, with};
use crate::iterate::Iter;
use crate::symbolic::{Elements, Grid, Sym};
use acc_ir::{ArrayId, Check, Expr, ExprKind, LoopClauses, Op, Pos, Site, Stmt, Ty};
use std::cell::RefCell;
use std::rc::Rc;

#[derive(Clone)]
pub enum Producer {
    /// This many leading axes are iterated over. An item is a view of the others, or an element if there are none.
    Lanes(Grid, usize),
    /// At build time: something of which nothing is known.
    Guess(Expr),
}

#[derive(Clone)]
pub struct Lockstep {
    producers: Vec<Producer>,
    shape: Vec<Expr>,
    is_indexed: bool,
    /// Its closure takes the items one by one rather than as a tuple.
    pub is_zip: bool,
}

impl Producer {
    pub fn of(grid: Grid) -> Producer {
        let rank = grid.axes.len();
        Producer::Lanes(grid, rank)
    }

    fn shape(&self) -> Vec<Expr> {
        match self {
            Producer::Lanes(grid, outer) => grid.shape()[..*outer].to_vec(),
            Producer::Guess(len) => vec![len.clone()],
        }
    }

    fn grid(&self) -> Option<&Grid> {
        if let Producer::Lanes(grid, _) = self { Some(grid) } else { None }
    }
}

impl Lockstep {
    pub fn over(producer: Producer, is_indexed: bool) -> Lockstep {
        Lockstep { shape: producer.shape(), producers: vec![producer], is_indexed, is_zip: false }
    }

    pub fn zip(first: Producer) -> Lockstep {
        Lockstep { is_zip: true, ..Lockstep::over(first, false) }
    }

    pub fn count(&self) -> Expr {
        product(&self.shape)
    }
}

impl From<Lockstep> for Sym {
    fn from(cells: Lockstep) -> Sym {
        Sym::Iter(Box::new(Iter::Cells(Rc::new(cells))))
    }
}

impl<'l> Linker<'l> {
    pub fn producer(&mut self, at: Pos, operand: Sym) -> Linking<Producer> {
        match operand.peeled() {
            Sym::Grid(grid) => Ok(Producer::of((*grid).clone())),
            Sym::Lanes(lanes) => Ok((*lanes).clone()),
            Sym::Slice(slice) => {
                let (axes, origin) = (vec![(slice.len, Expr::int(Ty::ISIZE, 1))], slice.offset.cast(Ty::ISIZE));
                Ok(Producer::of(Grid { elements: slice.elements, axes, origin, rank: None }))
            }
            Sym::Scalar(owner) if self.options.is_guessing => match self.guess_row(&owner) {
                Some(row) => self.producer(at, row),
                None => Ok(Producer::Guess(self.input("len", Ty::USIZE, crate::InputSource::Guess))),
            },
            _ => self.refuse(at, "this operand of a `Zip`", "use an array, a view, or its rows or windows"),
        }
    }

    /// `Zip::from(a).and(b)`, and so on.
    pub fn zipped(&mut self, at: Pos, is_indexed: bool, operands: Vec<Sym>) -> Linking<Sym> {
        let mut operands = operands.into_iter();
        let first = self.producer(at, operands.next().unwrap_or(Sym::UNIT))?;
        if is_indexed && first.grid().is_some_and(|grid| grid.rank.is_some()) {
            return self.refuse(at, "an index of dynamic rank", "give the array its rank with `into_dimensionality`");
        }
        let zip = Lockstep { is_indexed, ..Lockstep::zip(first) };
        operands.try_fold(zip, |zip, operand| self.joined(at, zip, operand)).map(Sym::from)
    }

    pub fn joined(&mut self, at: Pos, mut zip: Lockstep, operand: Sym) -> Linking<Lockstep> {
        let producer = self.producer(at, operand)?;
        let [rank, other_rank] = [&zip.producers[0], &producer].map(|it| it.grid().and_then(|grid| grid.rank.clone()));
        if producer.shape().len() != zip.shape.len() || rank.is_some() != other_rank.is_some() {
            return self.refuse(at, "broadcasting", "use arrays of one shape");
        }
        self.check_shapes(at, &zip.shape, &producer.shape());
        self.check_shapes(at, rank.as_slice(), other_rank.as_slice());
        zip.producers.push(producer);
        Ok(zip)
    }

    fn check_shapes(&mut self, at: Pos, ours: &[Expr], theirs: &[Expr]) {
        for (ours, theirs) in ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs) {
            self.check(Check::Limit, binary(ours, Op::Eq, theirs), at, "the shapes");
        }
    }

    pub fn in_place(&mut self, at: Pos, name: &str, target: Producer, arguments: &[Sym]) -> Linking<Sym> {
        let mut cells = Lockstep::zip(target);
        if let ("assign", [source]) | ("zip_mut_with", [source, _]) = (name, arguments) {
            cells = self.joined(at, cells, source.clone())?;
        }
        let Some(last) = arguments.last() else { return self.unknown_call(at, name) };
        let (last, iter) =
            (last.clone().map(&mut |expr| self.hold("value", expr)), Iter::Cells(Rc::new(cells.clone())));
        let update = |linker: &mut Self, items: Sym| {
            let Sym::Aggregate(items) = items else { unreachable!("the items of a zip are a tuple") };
            let place = items[0].clone().peeled();
            match name {
                "fill" => linker.assign(at, &place, last.clone()),
                "assign" => linker.assign(at, &place, items[1].clone().peeled()),
                "mapv_inplace" => {
                    linker.call(at, last.clone(), vec![place.clone()]).and_then(|it| linker.assign(at, &place, it))
                }
                _ => linker.call(at, last.clone(), items),
            }
        };
        let first_variable = self.nest.vars.len();
        let (body, result) = self.nested(|linker| linker.each(at, &iter, &update))?;
        if self.shows_order(&body, &cells, first_variable) && !self.options.is_guessing {
            return self.refuse(at, format!("`{name}` with a closure that assigns something else"), "use `Zip`");
        }
        self.emit_all(body);
        Ok(result)
    }

    /// Whether the statements assign anything but the items and their own variables.
    fn shows_order(&self, body: &[Stmt], cells: &Lockstep, first_variable: usize) -> bool {
        let is_item = |array: ArrayId| {
            cells.producers.iter().filter_map(Producer::grid).any(|grid| {
                match (&grid.elements, &self.arrays[array.0]) {
                    (Elements::Scalars(own), _) => *own == array,
                    (Elements::Objects(each), ArraySource::Path(path)) => {
                        self.paths[*path].capture == each.path.capture
                            && self.paths[*path].steps.starts_with(&each.path.steps)
                    }
                    _ => false,
                }
            })
        };
        let mut shows = acc_ir::stores(body, |array| !is_item(array));
        acc_ir::walk(body, &mut |stmt| {
            shows |= matches!(stmt, Stmt::Assign(var, _)
                if var.0 < first_variable || self.nest.carried.iter().any(|carried| carried.var == *var));
        });
        shows
    }

    /// Links `body` for the number of each step, in a loop for each axis. None if the steps are not those of a grid.
    pub fn grid_steps(
        &mut self,
        at: Pos,
        iter: &Iter,
        count: &Expr,
        clauses: &LoopClauses,
        body: &dyn Fn(&mut Self, Expr) -> Linking<Sym>,
    ) -> Option<Linking<Sym>> {
        let all = RefCell::new(Vec::new());
        let is_reordered = iter.any(&|part| {
            all.borrow_mut().extend(if let Iter::Cells(cells) = part { Some(cells.clone()) } else { None });
            matches!(part, Iter::Reversed(_) | Iter::Strided { .. })
        });
        // The launch reads the length of a collection off the outermost loop.
        let is_collected = matches!(iter, Iter::Zip(places, _)
 if matches!(&**places, Iter::Elements(Sym::Slice(it)) if self.name_of(&it.elements) == crate::COLLECTION));
        let (all, is_flat) = (all.into_inner(), is_reordered || is_collected);
        let first = all.iter().find(|cells| cells.is_zip || cells.shape.len() > 1).filter(|_| !is_flat)?;
        self.check_shapes(at, &[first.count()], std::slice::from_ref(count));
        for other in all.iter().filter(|other| other.shape.len() == first.shape.len()) {
            self.check_shapes(at, &first.shape, &other.shape);
        }
        let first_variable = self.nest.vars.len();
        let linked = self.nested(|linker| linker.axis_loops(at, &first.shape, Vec::new(), clauses.clone(), body));
        Some(linked.map(|(loops, result)| {
            // A `Zip` goes by columns where its arrays do.
            if first.is_zip && self.shows_order(&loops, first, first_variable) {
                for grid in first.producers.iter().filter_map(Producer::grid) {
                    let rank = grid.rank.clone().unwrap_or(Expr::int(Ty::ISIZE, first.shape.len() as i128));
                    for (k, (len, stride)) in grid.axes.iter().enumerate() {
                        let is_outer = binary(&with(stride, Op::Ne, 1), Op::Or, &with(len, Op::Le, 1));
                        let holds = binary(&is_outer, Op::Or, &with(&rank, Op::Le, k as i128 + 1));
                        if k + 1 < first.shape.len() {
                            self.check(Check::Limit, holds, at, "the order of a `Zip`");
                        }
                    }
                }
            }
            self.emit_all(loops);
            result
        }))
    }

    fn axis_loops(
        &mut self,
        at: Pos,
        shape: &[Expr],
        indices: Vec<Expr>,
        clauses: LoopClauses,
        body: &dyn Fn(&mut Self, Expr) -> Linking<Sym>,
    ) -> Linking<Sym> {
        let Some(len) = shape.get(indices.len()) else {
            let flat = |k: Expr, (index, len): (&Expr, &Expr)| binary(&binary(&k, Op::Mul, len), Op::Add, index);
            let step = indices
                .iter()
                .zip(shape)
                .skip(1)
                .fold(indices.first().cloned().unwrap_or(Expr::int(Ty::USIZE, 0)), flat);
            self.unravelled.push((step.clone(), indices));
            return body(self, step);
        };
        self.count_up(at, ["i", "j", "k"][indices.len().min(2)], len.clone(), clauses, &|linker, index| {
            if let ExprKind::Var(var) = index.kind {
                linker.grid_loops.push(var);
            }
            linker.axis_loops(at, shape, [&indices[..], &[index]].concat(), LoopClauses::default(), body)
        })
    }

    /// The item of step `k`.
    pub fn cell(&mut self, at: Pos, cells: &Lockstep, mut k: Expr) -> Linking<Sym> {
        let known = self.unravelled.iter().rfind(|(step, indices)| *step == k && indices.len() == cells.shape.len());
        let indices = known.map(|(_, indices)| indices.clone()).unwrap_or_else(|| {
            let mut indices = Vec::new();
            for len in cells.shape.iter().skip(1).rev().map(|len| with(len, Op::Max, 1)) {
                indices.insert(0, self.hold("at", binary(&k, Op::Rem, &len)));
                k = binary(&k, Op::Div, &len);
            }
            [vec![k], indices].concat()
        });
        let mut items = Vec::from_iter(cells.is_indexed.then(|| pattern(indices.clone())));
        for producer in &cells.producers {
            items.push(match producer {
                Producer::Lanes(grid, outer) => {
                    let site = Site { at, text: format!("{}[..]", self.name_of(&grid.elements)) };
                    let view = indices[..*outer].iter().fold(grid.clone(), |grid, index| grid.at(0, index));
                    if view.axes.is_empty() { self.only_element(&site, &view)?.reference() } else { view.into() }
                }
                Producer::Guess(_) => {
                    self.unlinked(&Site { at, text: "an item".into() }, vec![indices[0].clone().into()])
                }
            });
        }
        Ok(if cells.is_zip || cells.is_indexed { Sym::Aggregate(items) } else { items.remove(0) })
    }
}
