//! `#[acc::routine]` on a module must leave all that it holds compiling, whatever kernels can call.

#[acc::routine]
#[allow(dead_code, unused_variables, clippy::all)]
mod all {
    use std::fmt;
    use std::ops::{Deref, Mul, Neg, Sub};

    pub struct Walk(pub f64, pub Vec<f64>);

    impl fmt::Display for Walk {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{}", self.0)
        }
    }
    impl Iterator for Walk {
        type Item = f64;
        fn next(&mut self) -> Option<Self::Item> {
            self.0 += 1.0;
            Some(self.0)
        }
    }
    impl DoubleEndedIterator for Walk {
        fn next_back(&mut self) -> Option<Self::Item> {
            None
        }
    }
    impl Deref for Walk {
        type Target = [f64];
        fn deref(&self) -> &Self::Target {
            &self.1
        }
    }
    impl Drop for Walk {
        fn drop(&mut self) {
            self.0 = 0.0;
        }
    }
    impl<'a> IntoIterator for &'a Walk {
        type Item = &'a f64;
        type IntoIter = std::slice::Iter<'a, f64>;
        fn into_iter(self) -> Self::IntoIter {
            self.1.iter()
        }
    }
    impl<'a> std::iter::Sum<&'a f64> for Walk {
        fn sum<I: Iterator<Item = &'a f64>>(items: I) -> Self {
            Walk(items.sum(), Vec::new())
        }
    }

    pub trait Shape {
        const SIDES: usize;
        fn r#type(self: Box<Self>) -> usize;
        fn first<'a>(&'a self, others: &'a [f64]) -> &'a f64;
    }
    impl Shape for Walk {
        const SIDES: usize = 3;
        fn r#type(self: Box<Self>) -> usize {
            Self::SIDES
        }
        fn first<'a>(&'a self, others: &'a [f64]) -> &'a f64 {
            &others[0]
        }
    }

    pub struct Vector<T = f64, const N: usize = 3>([T; N]);

    impl<T: Neg<Output = T>, const N: usize> Neg for Vector<T, N> {
        type Output = Self;
        fn neg(self) -> Self {
            Vector(self.0.map(|x| -x))
        }
    }
    impl<'a, T: Copy> Sub<&'a Vector<T>> for &'a Vector<T> {
        type Output = T;
        fn sub(self, other: &'a Vector<T>) -> T {
            other.0[0]
        }
    }
    impl<T: ?Sized> Mul<Box<T>> for Vector {
        type Output = f64;
        fn mul(self, other: Box<T>) -> f64 {
            1.0
        }
    }

    pub fn closures(f: impl Fn(&str) -> &str, g: &mut impl FnMut(usize), o: Option<&(impl fmt::Debug + ?Sized)>) {
        g(1)
    }
    pub fn nested(items: impl IntoIterator<Item = impl Into<f64>>) {}
    pub fn never(x: impl Copy) -> ! {
        panic!()
    }
    pub fn parsed(text: &str) -> Result<f64, Box<dyn std::error::Error>> {
        Ok(text.parse()?)
    }
    pub fn patterns<T: Copy>((a, ..): (T, T), [.., d]: [T; 2], Walk(x, _): &Walk, &e: &T) -> T {
        a
    }
}

#[test]
fn the_items_are_still_called() {
    assert_eq!(all::Walk(1.0, Vec::new()).next(), all::parsed("2").ok());
}
