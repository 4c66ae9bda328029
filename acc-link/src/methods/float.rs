//! The methods of `f32` and `f64`, computed as the standard library computes them.

use crate::emit::{Linker, binary, select, with};
use acc_ir::{Expr, Math, Op, Ty, Value};

pub const NAMES: &[&str] = &[
    "powi",
    "sin_cos",
    "recip",
    "fract",
    "log",
    "to_degrees",
    "to_radians",
    "to_bits",
    "is_nan",
    "is_finite",
    "is_infinite",
    "is_sign_positive",
    "is_sign_negative",
];

impl Linker<'_> {
    pub fn float_method(&mut self, name: &str, operands: &[Expr]) -> Option<Expr> {
        let ty = operands[0].ty;
        let math =
            |function, operands: &[&Expr]| Expr::op(Op::Math(function), operands.iter().copied().cloned().collect());
        let number = |value: f64| Expr::from(Value::float(if ty.is_float() { ty } else { Ty::F64 }, value));
        let size = |x: &Expr| x.clone().unary(Op::Abs);
        let sign_bit = |x: &Expr| binary(&bits(x), Op::Shr, &Expr::int(Ty::U32, i128::from(ty.bits()) - 1));

        if let Some(&function) = Math::ALL.iter().find(|math| math.name() == name && math.arity() == operands.len()) {
            return Some(Expr::op(Op::Math(function), operands.to_vec()));
        }
        Some(match (name, operands) {
            ("abs", [x]) => size(x),
            ("powi", [x, n]) => x.clone().binary(Op::Powi, n.clone()),
            ("recip", [x]) => number(1.0).binary(Op::Div, x.clone()),
            ("log", [x, base]) => math(Math::Ln, &[x]).binary(Op::Div, math(Math::Ln, &[base])),
            ("to_degrees", [x]) => x.clone().binary(Op::Mul, factor(ty, f32::to_degrees, f64::to_degrees)),
            ("to_radians", [x]) => x.clone().binary(Op::Mul, factor(ty, f32::to_radians, f64::to_radians)),
            ("to_bits", [x]) => bits(x),
            ("is_finite", [x]) => size(x).binary(Op::Lt, number(f64::INFINITY)),
            ("is_infinite", [x]) => size(x).binary(Op::Eq, number(f64::INFINITY)),
            ("is_sign_positive", [x]) => with(&sign_bit(x), Op::Eq, 0),
            ("is_sign_negative", [x]) => with(&sign_bit(x), Op::Ne, 0),
            ("is_nan", [x]) => {
                let x = self.share(x.clone());
                x.clone().binary(Op::Ne, x)
            }
            ("fract", [x]) => {
                let x = self.share(x.clone());
                x.clone().binary(Op::Sub, math(Math::Trunc, &[&x]))
            }
            ("signum", [x]) => {
                let x = self.share(x.clone());
                select(binary(&x, Op::Ne, &x), number(f64::NAN), math(Math::Copysign, &[&number(1.0), &x]))
            }
            ("rem_euclid", [x, y]) => {
                let y = self.share(y.clone());
                let remainder = self.share(binary(x, Op::Rem, &y));
                select(with(&remainder, Op::Lt, 0), binary(&remainder, Op::Add, &size(&y)), remainder)
            }
            ("div_euclid", [x, y]) => {
                let (x, y) = (self.share(x.clone()), self.share(y.clone()));
                let quotient = self.share(math(Math::Trunc, &[&binary(&x, Op::Div, &y)]));
                let adjusted = select(with(&y, Op::Gt, 0), with(&quotient, Op::Sub, 1), with(&quotient, Op::Add, 1));
                select(with(&binary(&x, Op::Rem, &y), Op::Lt, 0), adjusted, quotient)
            }
            _ => return None,
        })
    }
}

fn bits(x: &Expr) -> Expr {
    x.clone().unary(Op::Bitcast(x.ty.unsigned()))
}

/// The constant by which a conversion multiplies, rounded as the standard library has it.
fn factor(ty: Ty, single: fn(f32) -> f32, double: fn(f64) -> f64) -> Expr {
    if ty == Ty::F32 { Value::float(ty, single(1.0).into()) } else { Value::float(Ty::F64, double(1.0)) }.into()
}
