//! Compact storage of a pair term: one weight and a bit pattern, or the index of a full table.

use std::hint::select_unpredictable;

use crate::Cost;

#[derive(Clone, Copy, Debug)]
pub struct Term<C> {
    pub ends: [u32; 2],
    pub pattern: Pattern,
    pub weight: C,
}

/// A 4-bit mask of the table entries that equal the weight, or the index of a table.
#[derive(Clone, Copy, Debug)]
pub struct Pattern(u32);

impl Pattern {
    pub const DIFFERENT: Self = Self(0b0110);
    const FIRST_TABLE: u32 = 16;

    #[inline]
    pub fn entry(first: bool, second: bool) -> Self {
        Self(1 << (2 * u32::from(first) + u32::from(second)))
    }

    #[inline]
    pub fn table(index: usize) -> Self {
        Self(Self::FIRST_TABLE + index as u32)
    }
}

impl<C: Cost> Term<C> {
    /// The two variables, the lower first.
    #[inline]
    pub fn pair(&self) -> (u32, u32) {
        let [first, second] = self.ends;
        (first.min(second), first.max(second))
    }

    #[inline]
    pub fn cost(&self, tables: &[[[C; 2]; 2]], first: bool, second: bool) -> C {
        match self.pattern.0.checked_sub(Pattern::FIRST_TABLE) {
            Some(index) => tables[index as usize][usize::from(first)][usize::from(second)],
            None => {
                let is_paid = self.pattern.0 & Pattern::entry(first, second).0 != 0;
                select_unpredictable(is_paid, self.weight, C::ZERO)
            }
        }
    }

    #[inline]
    pub fn table(&self, tables: &[[[C; 2]; 2]]) -> [[C; 2]; 2] {
        let row = |first| [self.cost(tables, first, false), self.cost(tables, first, true)];
        [row(false), row(true)]
    }
}
