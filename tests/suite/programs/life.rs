//! The game of life on a torus of `Vec<Vec<bool>>`.

use crate::harness::*;

struct World {
    cells: Vec<Vec<bool>>,
}

#[acc::routine]
impl World {
    fn height(&self) -> usize {
        self.cells.len()
    }

    fn width(&self) -> usize {
        self.cells[0].len()
    }

    fn neighbours(&self, row: usize, col: usize) -> u8 {
        let mut count = 0;
        for dr in [self.height() - 1, 0, 1] {
            for dc in [self.width() - 1, 0, 1] {
                if dr == 0 && dc == 0 {
                    continue;
                }
                count += self.cells[(row + dr) % self.height()][(col + dc) % self.width()] as u8;
            }
        }
        count
    }
}

#[acc::region]
impl World {
    fn tick(&mut self) {
        let mut next = self.cells.clone();
        for row in 0..self.height() {
            for col in 0..self.width() {
                next[row][col] = match (self.cells[row][col], self.neighbours(row, col)) {
                    (true, n) if n < 2 => false,
                    (true, 2 | 3) | (false, 3) => true,
                    _ => false,
                };
            }
        }
        self.cells = next;
    }

    fn population(&self) -> usize {
        self.cells.iter().map(|row| row.iter().filter(|&&alive| alive).count()).sum()
    }
}

#[acc::region]
fn bounded(board: &[Vec<bool>]) -> (Vec<Vec<bool>>, usize, bool) {
    let (rows, cols) = (board.len() as isize, board[0].len() as isize);
    let mut next = vec![vec![false; cols as usize]; rows as usize];
    for (r, row) in next.iter_mut().enumerate() {
        for (c, cell) in row.iter_mut().enumerate() {
            let mut live = 0;
            for dr in -1..=1 {
                for dc in -1..=1 {
                    let (nr, nc) = (r as isize + dr, c as isize + dc);
                    if (dr != 0 || dc != 0) && (0..rows).contains(&nr) && nc >= 0 && nc < cols {
                        live += usize::from(board[nr as usize][nc as usize]);
                    }
                }
            }
            *cell = live == 3 || (board[r][c] && live == 2);
        }
    }
    let alive = next.iter().flat_map(|row| row.iter()).filter(|cell| **cell).count();
    let is_still = next.iter().zip(board).all(|(new, old)| new.iter().zip(old).all(|(a, b)| a == b));
    (next, alive, is_still)
}

#[test]
fn a_soup_evolves() {
    agree(|| {
        let cells = (0..13).map(|row| integers(35, row).iter().map(|&x| x > 30).collect()).collect();
        let mut world = World { cells };
        let populations: Vec<usize> = (0..4).map(|_| (world.tick(), world.population()).1).collect();
        (populations, bounded(&world.cells))
    });
}
