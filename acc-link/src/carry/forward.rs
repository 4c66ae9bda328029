//! Hands a value that an iteration stores to its own later loads of that element.

use super::definitions::{Definitions, mutable};
use super::outermost;
use acc_ir::{ArrayId, Expr, ExprKind, Nest, Stmt, stores};

/// An element, and the variable that has its value.
type Known = (ArrayId, Expr, Expr);

pub fn stores_to_loads(nest: &mut Nest) {
    let (mutable, mut body) = (mutable(nest), std::mem::take(&mut nest.body));
    let counted = outermost(&mut body);
    let definitions = Definitions::inside(counted, &mutable);
    // An index that cannot be written out is still the same as itself, unless it may change.
    let key = |index: &Expr| {
        let changes = |node: &Expr| match node.kind {
            ExprKind::Var(var) => mutable.contains(&var),
            ref kind => matches!(kind, ExprKind::Load { .. }),
        };
        definitions.computed(index).or_else(|| (!index.any(&changes)).then(|| index.clone()))
    };
    visit(nest, &key, &mut counted.body, vec![]);
    nest.body = body;
}

fn visit(nest: &mut Nest, key: &dyn Fn(&Expr) -> Option<Expr>, body: &mut Vec<Stmt>, mut known: Vec<Known>) {
    for mut stmt in std::mem::take(body) {
        for expr in stmt.exprs_mut() {
            expr.walk_mut(&mut |node| {
                if let ExprKind::Load { array, index, .. } = &node.kind
                    && let Some((.., value)) =
                        known.iter().find(|it| it.0 == *array && Some(&it.1) == key(index).as_ref())
                {
                    *node = value.clone();
                }
            });
        }
        known.retain(|it| !stores(std::slice::from_ref(&stmt), |array| array == it.0));
        stmt.bodies_mut().into_iter().for_each(|inner| visit(nest, key, inner, known.clone()));
        if let Stmt::Store { array, index, value, .. } = &mut stmt
            && let Some(key) = key(index)
        {
            let var = nest.add_var("stored", value.ty);
            body.push(Stmt::Let(var, std::mem::replace(value, Expr::var(var, value.ty))));
            known.push((*array, key, value.clone()));
        }
        body.push(stmt);
    }
}
