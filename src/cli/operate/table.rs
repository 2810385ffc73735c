//! Columns of text. Every cell is made fit for a terminal here.

use unicode_width::UnicodeWidthStr;

use super::text::brief;

/// Names are not cut, since they differ at their ends.
pub const NAME_COLUMNS: usize = 400;

pub struct Table {
    /// The most that each column may take.
    limits: Vec<usize>,
    /// They only grow, so that the parts of a long table mostly line up.
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// Each column has a heading, and the most that it may take.
    pub fn new(columns: &[(&str, usize)]) -> Self {
        let (headings, limits): (Vec<_>, Vec<_>) = columns.iter().copied().unzip();
        let mut table = Self::without_headings(&limits);
        table.add(&headings);
        table
    }

    pub fn without_headings(limits: &[usize]) -> Self {
        Self {
            limits: limits.to_vec(),
            widths: vec![0; limits.len()],
            rows: Vec::new(),
        }
    }

    pub fn add(&mut self, cells: &[impl AsRef<str>]) {
        let cells = cells.iter().zip(&self.limits);
        let row: Vec<_> = cells.map(|(it, most)| brief(it.as_ref(), *most)).collect();
        for (width, cell) in self.widths.iter_mut().zip(&row) {
            *width = cell.width().max(*width);
        }
        self.rows.push(row);
    }

    /// A row of `label` and a value, for each of `values`.
    pub fn add_each(&mut self, label: &str, values: impl IntoIterator<Item = impl AsRef<str>>) {
        for value in values {
            self.add(&[label, value.as_ref()]);
        }
    }

    /// The lines of the rows that were added since the last time.
    pub fn take(&mut self) -> String {
        let mut lines = String::new();
        for row in self.rows.drain(..) {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&self.widths) {
                line += cell;
                line += &" ".repeat(width - cell.width() + 2);
            }
            lines += line.trim_end();
            lines += "\n";
        }
        lines
    }
}
