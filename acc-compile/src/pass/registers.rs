//! One window of one tile, held in variables.

use super::Draft;
use crate::build::{Arithmetic, Declarations, all, rewrite, when};
use crate::schedule::{Parameter, Storing, Window};
use acc_ir::{Expr, ExprKind, Op, SiteId, Stmt, ThreadStmt, Ty, VarId};
use std::collections::BTreeMap;
use std::ops::Range;

pub struct Registers<'a> {
    window: &'a Window,
    ty: Ty,
    /// The array's length.
    len: Expr,
    /// The index of column 0 in each row.
    rows: Vec<Expr>,
    /// By row and column.
    cells: BTreeMap<(i32, i32), VarId>,
    /// The aligned accesses that fill the cells, by row and columns.
    vectors: Vec<(i32, Range<i32>)>,
}

impl<'a> Registers<'a> {
    /// Appends the window's declarations to `body`.
    pub fn declare(draft: &mut Draft<'a>, index: usize, body: &mut Vec<Stmt>) -> Registers<'a> {
        let (window, lanes) = (&draft.schedule.windows[index], draft.schedule.lanes());
        let array = &draft.nest.arrays[window.array.0];
        let used = Vec::from_iter(window.cells(lanes, draft.schedule.rows()));
        let rows = row_starts(draft, index, used[used.len() - 1].0, body);
        let runs = used.chunk_by(|a, b| a.0 == b.0 && chunk(a.1, lanes) == chunk(b.1, lanes));
        let vectors: Vec<_> = runs.map(|run| (run[0].0, cover(run[0].1, run[run.len() - 1].1))).collect();
        let leftmost = vectors.iter().map(|(_, columns)| columns.start).min().unwrap_or(0);
        let mut cells = BTreeMap::new();
        for (row, columns) in vectors.iter().cloned() {
            for column in columns {
                let name = format!("{}_{row}_{}", array.name, column - leftmost);
                cells.insert((row, column), draft.kernel.declare(body, name, Expr::int(array.ty, 0)));
            }
        }
        let vectors = if window.loaded { vectors } else { vec![] };
        Registers { window, ty: array.ty, len: draft.input(array.len), rows, cells, vectors }
    }

    /// Fills the cells. At an edge, or for an access that a point makes only sometimes, a cell may lie outside the
    /// array. It then gets a value from the array's end, which no point uses.
    pub fn load(&self) -> impl Iterator<Item = Stmt> {
        self.vectors.iter().map(|(row, columns)| {
            // An index below zero has wrapped, so one bound serves both ends. Padding completes the last vector.
            let last = self.len.clone().offset(-1).with(Op::And, -(columns.len() as i64));
            let index = self.index(*row, columns.start).binary(Op::Min, last);
            let into = columns.clone().map(|column| self.cells[&(*row, column)]).collect();
            Stmt::Thread(ThreadStmt::LoadAhead { into, array: self.window.array, index })
        })
    }

    /// The variables that [`load`](Self::load) fills.
    pub fn loaded(&self) -> Vec<VarId> {
        self.cells.values().copied().filter(|_| self.window.loaded).collect()
    }

    /// Redirects the accesses of the point at this row and lane of the tile.
    pub fn serve(&self, body: &mut Vec<Stmt>, row: u32, lane: u32) {
        let cell = |array, site: SiteId| {
            let tap = self.window.taps.iter().find(|tap| array == self.window.array && tap.site == site)?;
            Some((tap.row + row as i32, tap.column + lane as i32))
        };
        for mut stmt in std::mem::take(body) {
            stmt.bodies_mut().into_iter().for_each(|inner| self.serve(inner, row, lane));
            rewrite(&mut stmt, &mut |node| {
                if let ExprKind::Load { array, site, .. } = node.kind
                    && let Some((row, column)) = cell(array, site)
                {
                    *node = self.value(row, column);
                }
            });
            if let Stmt::Store { array, site, value, .. } = &stmt
                && let Some((row, column)) = cell(*array, *site)
            {
                body.push(Stmt::Assign(self.cells[&(row, column)], value.clone()));
                body.extend((self.window.storing == Storing::InPlace).then(|| self.store_cell(row, column)));
            } else {
                body.push(stmt);
            }
        }
    }

    /// Writes out a row whose points have all run. `inside` says of each lane whether it is in the domain.
    pub fn store(&self, row: u32, inside: &[Expr]) -> Vec<Stmt> {
        if self.window.storing != Storing::ByRow {
            return vec![];
        }
        let (row, columns) = (row as i32, (self.window.taps[0].column..).zip(inside));
        let singly = columns.clone().map(|(column, inside)| when(inside.clone(), vec![self.store_cell(row, column)]));
        if !self.window.stores_vectors(inside.len() as u32) {
            return singly.collect();
        }
        let values = columns.map(|(column, _)| self.value(row, column)).collect();
        // The mask changes nothing, but NVRTC splits a store whose alignment it cannot see in the index.
        let index = self.index(row, 0).with(Op::And, -(inside.len() as i64));
        let vector = ThreadStmt::StoreVector { array: self.window.array, index, values };
        let condition = all([inside[0].clone(), inside[inside.len() - 1].clone()]);
        vec![Stmt::If { condition, then: vec![Stmt::Thread(vector)], otherwise: singly.collect() }]
    }

    fn store_cell(&self, row: i32, column: i32) -> Stmt {
        let (array, site) = (self.window.array, self.window.taps[0].site);
        Stmt::Store { array, index: self.index(row, column), value: self.value(row, column), site }
    }

    fn index(&self, row: i32, column: i32) -> Expr {
        self.rows[row as usize].clone().offset(column)
    }

    fn value(&self, row: i32, column: i32) -> Expr {
        Expr::var(self.cells[&(row, column)], self.ty)
    }
}

/// The first column of the aligned run of `width` that holds this one.
fn chunk(column: i32, width: u32) -> i32 {
    column - column.rem_euclid(width as i32)
}

/// The narrowest aligned run that holds two columns of one vector.
fn cover(left: i32, right: i32) -> Range<i32> {
    let width = ((left ^ right) as u32 + 1).next_power_of_two();
    chunk(left, width)..chunk(left, width) + width as i32
}

/// Names the index of column 0 in each row down to `bottom`.
fn row_starts(draft: &mut Draft, window: usize, bottom: i32, body: &mut Vec<Stmt>) -> Vec<Expr> {
    let name = &draft.nest.arrays[draft.schedule.windows[window].array.0].name;
    let step = |draft: &Draft, dimension| draft.parameter(Parameter::Step { window, dimension });
    let position = |dimension| draft.position(dimension).cast(Ty::USIZE);
    let along_x = draft.parameter(Parameter::Base(window)).plus(position(0));
    let top = (1..draft.positions.len()).fold(along_x, |sum, d| sum.plus(position(d).binary(Op::Mul, step(draft, d))));
    let mut rows = vec![draft.kernel.bind(body, format!("{name}_row_0"), top)];
    for row in 1..=bottom {
        let next = rows[rows.len() - 1].clone().plus(step(draft, 1));
        rows.push(draft.kernel.bind(body, format!("{name}_row_{row}"), next));
    }
    rows
}
