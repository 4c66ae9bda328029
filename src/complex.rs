//! `num_complex::Complex` in kernels: each operation as a routine that rounds as that crate's does.

/// Makes a routine stand for an operator, a method or a function of the real type.
macro_rules! stands_for {
    ($($routine:ident: $key:expr;)*) => {$(
        submit! { Registered { key: $key, describe: || Slot::of(&$routine).description() } }
    )*};
}

/// For values and references on either side.
macro_rules! operator {
    ($name:literal $routine:ident ($left:ty, $right:ty)) => {
        operator!($name $routine ($left, $right) false false, false true, true false, true true);
    };
    ($name:literal $routine:ident ($left:ty, $right:ty) $($a:literal $b:literal),*) => {
        stands_for! {
            $($routine: Key::Operator($name, || operands([Slot::<$left>::EMPTY.operand($a), Slot::<$right>::EMPTY.operand($b)]));)*
        }
    };
}

macro_rules! operators {
    ($($name:literal $routine:ident($a:ident: $left:ty, $b:ident: $right:ty) = ($re:expr, $im:expr) $(, $update:literal $updater:ident)?;)*) => {$(
        #[acc::routine]
        fn $routine($a: &$left, $b: &$right) -> C {
            Complex { re: $re, im: $im }
        }
        operator!($name $routine ($left, $right));
        $(
            #[acc::routine]
            fn $updater(total: &mut C, other: &$right) {
                *total = $routine(total, other);
            }
            operator!($update $updater (C, $right) true false, true true);
        )?
    )*};
}

macro_rules! methods {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $output:ty $body:block)*) => {$(
        #[acc::routine]
        fn $name($($parameter: $ty),*) -> $output $body
        stands_for! {
            $name: Key::Method(|| Slot::<C>::EMPTY.id(), stringify!($name));
            $name: Key::Function(|| Slot::of(&C::$name).id());
        }
    )*};
}

macro_rules! complex {
    ($module:ident, $real:ty) => {
        mod $module {
            use acc::__private::{Key, Registered, Slot, operands, submit};
            use num_complex::Complex;

            type R = $real;
            type C = Complex<R>;

            operators! {
                "add" add(a: C, b: C) = (a.re + b.re, a.im + b.im), "add_assign" add_assign;
                "sub" sub(a: C, b: C) = (a.re - b.re, a.im - b.im), "sub_assign" sub_assign;
                "mul" mul(a: C, b: C) = (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re), "mul_assign" mul_assign;
                "div" div(a: C, b: C) = (
                    (a.re * b.re + a.im * b.im) / norm_sqr(b),
                    (a.im * b.re - a.re * b.im) / norm_sqr(b)
                ), "div_assign" div_assign;
                "add" add_real(a: C, b: R) = (a.re + b, a.im), "add_assign" add_real_assign;
                "sub" sub_real(a: C, b: R) = (a.re - b, a.im), "sub_assign" sub_real_assign;
                "mul" mul_real(a: C, b: R) = (a.re * b, a.im * b), "mul_assign" mul_real_assign;
                "div" div_real(a: C, b: R) = (a.re / b, a.im / b), "div_assign" div_real_assign;
                "add" real_add(a: R, b: C) = (a + b.re, b.im);
                "sub" real_sub(a: R, b: C) = (a - b.re, 0.0 - b.im);
                "mul" real_mul(a: R, b: C) = (a * b.re, a * b.im);
                "div" real_div(a: R, b: C) = (a * b.re / norm_sqr(b), 0.0 - a * b.im / norm_sqr(b));
            }

            #[acc::routine]
            fn neg(a: &C) -> C {
                Complex { re: -a.re, im: -a.im }
            }

            #[acc::routine]
            fn equal(a: &C, b: &C) -> bool {
                a.re == b.re && a.im == b.im
            }

            #[acc::routine]
            fn unequal(a: &C, b: &C) -> bool {
                !equal(a, b)
            }

            operator!("==" equal (C, C));
            operator!("!=" unequal (C, C));

            #[acc::routine]
            fn zero() -> C {
                Complex { re: 0.0, im: 0.0 }
            }

            #[acc::routine]
            fn one() -> C {
                Complex { re: 1.0, im: 0.0 }
            }

            #[acc::routine]
            fn real(re: R) -> C {
                Complex { re, im: 0.0 }
            }

            stands_for! {
                zero: Key::Operator("sum", || operands([Slot::<C>::EMPTY.operand(false)]));
                one: Key::Operator("product", || operands([Slot::<C>::EMPTY.operand(false)]));
                zero: Key::Function(|| Slot::of(&C::default).id());
                real: Key::Function(|| Slot::of(&<C as From<R>>::from).id());
                neg: Key::Operator("neg", || operands([Slot::<C>::EMPTY.operand(false)]));
                neg: Key::Operator("neg", || operands([Slot::<C>::EMPTY.operand(true)]));
            }

            methods! {
                new(re: R, im: R) -> C { Complex { re, im } }
                i() -> C { Complex { re: 0.0, im: 1.0 } }
                from_polar(size: R, angle: R) -> C { Complex { re: size * angle.cos(), im: size * angle.sin() } }
                cis(angle: R) -> C { Complex { re: angle.cos(), im: angle.sin() } }
                norm_sqr(a: &C) -> R { a.re * a.re + a.im * a.im }
                norm(a: &C) -> R { a.re.hypot(a.im) }
                arg(a: &C) -> R { a.im.atan2(a.re) }
                conj(a: &C) -> C { Complex { re: a.re, im: -a.im } }
                scale(a: &C, by: R) -> C { mul_real(a, &by) }
                unscale(a: &C, by: R) -> C { div_real(a, &by) }
                l1_norm(a: &C) -> R { a.re.abs() + a.im.abs() }
                to_polar(a: &C) -> (R, R) { (norm(a), arg(a)) }
                is_nan(a: &C) -> bool { a.re.is_nan() || a.im.is_nan() }
                is_finite(a: &C) -> bool { a.re.is_finite() && a.im.is_finite() }
                inv(a: &C) -> C { Complex { re: a.re / norm_sqr(a), im: -a.im / norm_sqr(a) } }
                ln(a: &C) -> C { Complex { re: norm(a).ln(), im: arg(a) } }
                sin(a: &C) -> C { Complex { re: a.re.sin() * a.im.cosh(), im: a.re.cos() * a.im.sinh() } }
                cos(a: &C) -> C { Complex { re: a.re.cos() * a.im.cosh(), im: -a.re.sin() * a.im.sinh() } }
                powf(a: &C, power: R) -> C {
                    if power == 0.0 { one() } else { from_polar(norm(a).powf(power), arg(a) * power) }
                }
                exp(a: &C) -> C {
                    // Where a product below would be a NaN that has a better value.
                    if a.re == R::NEG_INFINITY && !a.im.is_finite() {
                        zero()
                    } else if a.re == R::INFINITY && !a.im.is_finite() {
                        Complex { re: a.re, im: R::NAN }
                    } else if a.im == 0.0 && (a.re == R::INFINITY || a.re.is_nan()) {
                        *a
                    } else {
                        from_polar(a.re.exp(), a.im)
                    }
                }
                sqrt(a: &C) -> C {
                    // On the axes the root is exact.
                    if a.im == 0.0 && a.re.is_sign_positive() {
                        Complex { re: a.re.sqrt(), im: a.im }
                    } else if a.im == 0.0 {
                        Complex { re: 0.0, im: (-a.re).sqrt().copysign(a.im) }
                    } else if a.re == 0.0 {
                        let side = (a.im.abs() / 2.0).sqrt();
                        Complex { re: side, im: side.copysign(a.im) }
                    } else {
                        from_polar(norm(a).sqrt(), arg(a) / 2.0)
                    }
                }
                powu(a: &C, power: u32) -> C {
                    let (mut square, mut result) = (*a, one());
                    for bit in 0..u32::BITS - power.leading_zeros() {
                        if bit > 0 {
                            square = mul(&square, &square);
                        }
                        if power >> bit & 1 == 1 {
                            // A product with one would lose infinities and the signs of zeros.
                            result = if bit == power.trailing_zeros() { square } else { mul(&result, &square) };
                        }
                    }
                    result
                }
                powi(a: &C, power: i32) -> C {
                    let base = if power < 0 { inv(a) } else { *a };
                    powu(&base, power.unsigned_abs())
                }
            }
        }
    };
}

complex!(single, f32);
complex!(double, f64);
