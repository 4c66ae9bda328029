#[acc::region(strict)]
pub fn accumulate(a: &mut [f64]) {
    for i in 1..a.len() {
        a[i] += a[i - 1] / 2.0;
    }
}

fn main() {}
