pub async fn scale(a: &mut [f64]) {
    acc::block! {
        let factor = std::future::ready(2.0).await;
        for i in 0..a.len() {
            a[i] *= factor;
        }
    }
}

fn main() {}
