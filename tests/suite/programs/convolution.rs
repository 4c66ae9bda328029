//! Filters on images of bytes, with clamped edges.

use crate::harness::*;

#[derive(Clone, Debug)]
struct Image {
    width: u32,
    height: u32,
    pixels: Vec<u8>,
}

#[acc::routine]
impl Image {
    fn get(&self, x: i32, y: i32) -> u8 {
        let (x, y) = (x.clamp(0, self.width as i32 - 1) as u32, y.clamp(0, self.height as i32 - 1) as u32);
        self.pixels[(y * self.width + x) as usize]
    }

    fn put(&mut self, x: u32, y: u32, value: u8) {
        self.pixels[(y * self.width + x) as usize] = value;
    }
}

#[acc::region]
fn grey(rgb: &[[u8; 3]], width: u32) -> Image {
    let pixels = rgb.iter().map(|p| ((77 * p[0] as u16 + 150 * p[1] as u16 + 29 * p[2] as u16) >> 8) as u8).collect();
    Image { width, height: rgb.len() as u32 / width, pixels }
}

#[acc::region]
fn convolve<const K: usize>(image: &Image, kernel: &[[f32; K]; K]) -> Image {
    let mut out = image.clone();
    let half = (K / 2) as i32;
    for y in 0..image.height {
        for x in 0..image.width {
            let mut sum = 0.0;
            for (ky, row) in kernel.iter().enumerate() {
                for (kx, weight) in row.iter().enumerate() {
                    sum += weight * image.get(x as i32 + kx as i32 - half, y as i32 + ky as i32 - half) as f32;
                }
            }
            out.put(x, y, sum.round().clamp(0.0, 255.0) as u8);
        }
    }
    out
}

#[acc::region]
fn sobel(src: &[u8], dst: &mut [u8], w: i32, h: i32) {
    let gx = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
    for y in 1..h - 1 {
        for x in 1..w - 1 {
            let (mut sx, mut sy) = (0i32, 0i32);
            for dy in -1..=1i32 {
                for dx in -1..=1i32 {
                    let p = i32::from(src[((y + dy) * w + x + dx) as usize]);
                    sx += gx[(dy + 1) as usize][(dx + 1) as usize] * p;
                    sy += gx[(dx + 1) as usize][(dy + 1) as usize] * p;
                }
            }
            dst[(y * w + x) as usize] = (sx.abs() + sy.abs()).min(u8::MAX.into()) as u8;
        }
    }
}

#[acc::region]
fn median(image: &Image) -> Vec<u8> {
    let mut out = vec![0; image.pixels.len()];
    for (k, pixel) in out.iter_mut().enumerate() {
        let (x, y) = (k as i32 % image.width as i32, k as i32 / image.width as i32);
        let mut window = [0u8; 9];
        for n in 0..9 {
            window[n] = image.get(x + n as i32 % 3 - 1, y + n as i32 / 3 - 1);
        }
        for n in 1..9 {
            let mut m = n;
            while m > 0 && window[m - 1] > window[m] {
                window.swap(m - 1, m);
                m -= 1;
            }
        }
        *pixel = window[4];
    }
    out
}

#[acc::region]
fn stretch(pixels: &mut [u8]) {
    let low = *pixels.iter().min().unwrap();
    let high = pixels.iter().copied().max().unwrap_or(255);
    let table: Vec<u8> =
        (0..=255u8).map(|v| (v.saturating_sub(low) as u32 * 255 / (high - low) as u32).min(255) as u8).collect();
    pixels.iter_mut().for_each(|p| *p = table[*p as usize]);
}

#[test]
fn a_picture_is_filtered() {
    let rgb: Vec<[u8; 3]> = integers(3 * 35 * 12, 1).chunks(3).map(|p| [p[0] as u8, p[1] as u8, p[2] as u8]).collect();
    agree(|| {
        let mut image = convolve(&grey(&rgb, 35), &[[0.05, 0.1, 0.05], [0.1, 0.4, 0.1], [0.05, 0.1, 0.05]]);
        stretch(&mut image.pixels);
        let mut edges = vec![0; 35 * 12];
        sobel(&image.pixels, &mut edges, 35, 12);
        (median(&image), edges)
    });
}
