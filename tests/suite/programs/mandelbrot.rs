//! The Mandelbrot set, drawn row by row and then coloured.

use crate::harness::*;

struct View {
    centre: (f64, f64),
    span: f64,
    size: (usize, usize),
    limit: u32,
}

#[acc::routine]
fn escape_time(cr: f64, ci: f64, limit: u32) -> Option<u32> {
    let (mut zr, mut zi) = (0.0, 0.0);
    for n in 0..limit {
        if zr * zr + zi * zi > 4.0 {
            return Some(n);
        }
        (zr, zi) = (zr * zr - zi * zi + cr, 2.0 * zr * zi + ci);
    }
    None
}

#[acc::region]
fn render(view: &View, counts: &mut [u32]) {
    let (width, height) = view.size;
    assert_eq!(counts.len(), width * height);
    let scale = view.span / width as f64;
    counts.chunks_mut(width).enumerate().for_each(|(row, line)| {
        let ci = view.centre.1 + (row as f64 - height as f64 / 2.0) * scale;
        for (column, count) in line.iter_mut().enumerate() {
            let cr = view.centre.0 + (column as f64 - width as f64 / 2.0) * scale;
            *count = match escape_time(cr, ci, view.limit) {
                Some(n) => n,
                None => view.limit,
            };
        }
    });
}

#[acc::region]
fn colour(counts: &[u32], limit: u32) -> (Vec<u8>, usize) {
    let palette = [[9, 1, 47], [57, 125, 209], [241, 233, 191], [204, 128, 0]];
    let mut rgb = vec![0u8; 3 * counts.len()];
    for (pixel, &n) in rgb.chunks_exact_mut(3).zip(counts) {
        for (channel, value) in pixel.iter_mut().enumerate() {
            *value = if n == limit { 0 } else { palette[n as usize % palette.len()][channel] };
        }
    }
    (rgb, counts.iter().filter(|&&n| n == limit).count())
}

#[test]
fn the_set_is_drawn_and_coloured() {
    agree(|| {
        let view = View { centre: (-0.6, 0.0), span: 3.0, size: (37, 23), limit: 50 };
        let mut counts = vec![0; 37 * 23];
        render(&view, &mut counts);
        colour(&counts, view.limit)
    });
}
