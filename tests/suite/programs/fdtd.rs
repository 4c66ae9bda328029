//! Maxwell's equations on a Yee grid of boxed slices, with one directive on the module.

use crate::harness::*;

#[acc::region]
mod yee {
    pub type Real = f32;
    const COURANT: Real = 0.5;

    #[derive(Clone, Copy)]
    pub struct Material {
        pub loss: Real,
        pub permittivity: Real,
    }

    pub struct Fields {
        pub ez: Box<[Real]>,
        pub hx: Box<[Real]>,
        pub hy: Box<[Real]>,
    }

    pub struct Cavity {
        pub nx: usize,
        pub ny: usize,
        pub fields: Fields,
        pub kind: Vec<u8>,
        pub materials: Vec<Material>,
        pub probe: Vec<Real>,
    }

    fn pulse(t: usize) -> Real {
        let x = (t as Real - 4.0) / 2.0;
        1.0 / (1.0 + x * x)
    }

    impl Cavity {
        pub fn new(nx: usize, ny: usize) -> Self {
            let zeros = || vec![0.0; nx * ny].into_boxed_slice();
            let kind = (0..nx * ny).map(|c| u8::from(c / ny > nx / 2)).collect();
            let materials = vec![Material { loss: 0.0, permittivity: 1.0 }, Material { loss: 0.02, permittivity: 4.0 }];
            Self { nx, ny, fields: Fields { ez: zeros(), hx: zeros(), hy: zeros() }, kind, materials, probe: vec![] }
        }

        fn update_h(&mut self) {
            let Fields { ez, hx, hy } = &mut self.fields;
            let ny = self.ny;
            for i in 0..self.nx {
                let row = &ez[i * ny..][..ny];
                for (h, e) in hx[i * ny..(i + 1) * ny].iter_mut().zip(row.windows(2)) {
                    *h -= COURANT * (e[1] - e[0]);
                }
            }
            for ((h, here), next) in hy.iter_mut().zip(ez.iter()).zip(&ez[ny..]) {
                *h += COURANT * (next - here);
            }
        }

        fn update_e(&mut self) {
            let f = &mut self.fields;
            for i in 1..self.nx - 1 {
                for j in 1..self.ny - 1 {
                    let c = i * self.ny + j;
                    let m = &self.materials[self.kind[c] as usize];
                    let curl = (f.hy[c] - f.hy[c - self.ny]) - (f.hx[c] - f.hx[c - 1]);
                    f.ez[c] = ((1.0 - m.loss) * f.ez[c] + COURANT / m.permittivity * curl) / (1.0 + m.loss);
                }
            }
        }

        pub fn run(&mut self, steps: usize) {
            let source = self.nx / 3 * self.ny + self.ny / 2;
            for t in 0..steps {
                self.update_h();
                self.update_e();
                self.fields.ez[source] += pulse(t);
                self.fields.ez[..self.ny].fill(0.0);
                self.probe.push(self.fields.ez[source + 2]);
            }
        }

        pub fn energy(&self) -> f64 {
            let f = &self.fields;
            f.ez.iter().zip(&f.hx).zip(&f.hy).map(|((e, x), y)| f64::from(e * e + x * x + y * y)).sum()
        }
    }
}

#[test]
fn a_pulse_crosses_a_cavity() {
    agree_within(1e-12, || {
        let mut cavity = yee::Cavity::new(19, 34);
        cavity.run(12);
        cavity.fields.ez.iter().chain(&cavity.probe).map(|&x| x.into()).chain([cavity.energy()]).collect()
    });
}
