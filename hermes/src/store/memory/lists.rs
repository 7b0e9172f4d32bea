//! Named lists in memory.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::id::Id;
use crate::journal::Item;

#[derive(Default)]
pub(super) struct Lists(HashMap<String, List>);

#[derive(Default)]
struct List {
    items: Vec<Item>,
    keys: HashSet<Id>,
}

impl Lists {
    pub fn push(&mut self, list: &str, items: Vec<Item>) -> u64 {
        if items.is_empty() {
            return self.0.get(list).map_or(0, |list| list.items.len() as u64);
        }
        let list = self.0.entry(list.into()).or_default();
        list.items.extend(items.into_iter().filter(|item| list.keys.insert(item.key.clone())));
        list.items.len() as u64
    }

    pub fn items(&self, list: &str, positions: Range<u64>) -> Vec<Item> {
        let items = self.0.get(list).map_or(&[][..], |list| &list.items);
        let within = |position: u64| position.min(items.len() as u64) as usize;
        items.get(within(positions.start)..within(positions.end)).unwrap_or_default().to_vec()
    }

    pub fn forget(&mut self, list: &str) {
        self.0.remove(list);
    }
}
