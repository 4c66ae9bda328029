//! A book of European options, priced by iterator chains.

use crate::harness::*;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

#[derive(Clone, Copy)]
struct Contract {
    spot: f64,
    strike: f64,
    years: f64,
    is_call: bool,
}

struct Market {
    rate: f64,
    volatility: f64,
    dividend: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Quote {
    price: f64,
    vega: f64,
}

#[acc::routine]
fn cdf(x: f64) -> f64 {
    const A: [f64; 5] = [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429];
    let z = x.abs() * FRAC_1_SQRT_2;
    let t = (1.0 + 0.3275911 * z).recip();
    let tail = A.iter().rev().fold(0.0, |poly, &a| (poly + a) * t) * f64::exp(-z * z);
    0.5 * (1.0 + x.signum() * (1.0 - tail))
}

#[acc::routine]
impl Contract {
    fn quote(&self, market: &Market, sigma: f64) -> Quote {
        let drift = market.rate - market.dividend.unwrap_or(0.0);
        let spread = sigma * self.years.sqrt();
        let d1 = ((self.spot / self.strike).ln() + drift * self.years) / spread + 0.5 * spread;
        let discounted = self.strike * (-market.rate * self.years).exp();
        let sign = if self.is_call { 1.0 } else { -1.0 };
        Quote {
            price: sign * (self.spot * cdf(sign * d1) - discounted * cdf(sign * (d1 - spread))),
            vega: self.spot * self.years.sqrt() * (-0.5 * d1 * d1).exp() / (2.0 * PI).sqrt(),
        }
    }
}

#[acc::region]
fn report(book: &[Contract], market: &Market) -> Vec<f64> {
    let quotes: Vec<Quote> = book.iter().map(|c| c.quote(market, market.volatility)).collect();
    let value: f64 = quotes.iter().map(|q| q.price).sum();
    let calls = book.iter().zip(&quotes).filter(|(c, _)| c.is_call).map(|(_, q)| q.price).sum::<f64>();
    let dearest = quotes.iter().map(|q| q.price).fold(f64::NEG_INFINITY, f64::max);
    assert!(quotes.iter().all(|q| q.vega >= 0.0), "a negative vega");
    let prices: Vec<f64> = quotes.iter().map(|q| q.price).collect();
    let vegas: Vec<f64> = quotes.iter().map(|q| q.vega).collect();
    let implied = book
        .iter()
        .zip(prices.iter())
        .map(|(contract, &target)| {
            let mut sigma = 0.5;
            for _ in 0..20 {
                let quote = contract.quote(market, sigma);
                if (quote.price - target).abs() < 1e-11 {
                    break;
                }
                sigma -= (quote.price - target) / quote.vega;
            }
            sigma
        })
        .collect::<Vec<_>>();
    let returns = book.windows(2).map(|w| (w[1].spot / w[0].spot).ln()).collect();
    [vec![value, calls, dearest], vegas, implied, returns].concat()
}

#[test]
fn a_book_is_priced() {
    let contract = |x: &f64| Contract { spot: 100.0 + x, strike: 100.0, years: 1.0 + x.abs() / 9.0, is_call: *x > 1.0 };
    let book: Vec<Contract> = floats(130, 1).iter().map(contract).collect();
    agree_within(1e-9, || report(&book, &Market { rate: 0.03, volatility: 0.25, dividend: Some(0.01) }));
}
