//! Lists in compressed sparse row (CSR) layout.

use std::ops::Index;

/// One list for each key in `0..keys`.
#[derive(Clone, Debug)]
pub struct CsrLists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> CsrLists<T> {
    /// Groups fewer than 2^32 items by key, with a stable counting sort.
    pub fn new(keys: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // `starts[key + 1]` is the insertion cursor of `key`, and ends as the start of `key + 1`.
        let mut starts = vec![0u32; keys + 2];
        entries.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut items = vec![T::default(); total as usize];
        entries.for_each(|(key, item)| {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }
}

impl CsrLists<u64> {
    /// Sorts each list, and concatenates them.
    pub fn into_sorted_items(mut self) -> Vec<u64> {
        for bounds in self.starts.windows(2) {
            self.items[bounds[0] as usize..bounds[1] as usize].sort_unstable();
        }
        self.items
    }
}

impl<T> Index<usize> for CsrLists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}
