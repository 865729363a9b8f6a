//! Where a value's pointers are.
//!
//! Types that differ only in size or in name share a [`Pattern`], and so share spans: a tree node
//! of two pointers lies beside a `[2]*T`, and `struct { next *T; n int }` beside a string header.

use std::ptr::NonNull;

use rustc_hash::FxHashMap;

use super::classes::{CLASSES, class_of, slot_size};

/// The size of a value and where its pointers are.
#[derive(Clone, Copy)]
pub struct Layout {
    pub size: usize,
    pub(crate) pattern: &'static Pattern,
}

impl std::fmt::Debug for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} bytes of pattern {}", self.size, self.pattern.id)
    }
}

/// Words that may hold pointers, repeating to the end of an object.
pub struct Pattern {
    pub(super) id: usize,
    /// In words.
    pub(super) period: usize,
    /// Word numbers below `period`, ascending.
    pub(super) pointers: &'static [usize],
}

/// Every P has a cache for each pattern and size class. Patterns past this many get
/// [`Pattern::ALL`], which is safe because the marker checks each word that it follows.
pub(super) const MAX_PATTERNS: usize = 512;
/// The distance between (cursor, limit) pairs.
pub(super) const CACHE_SIZE: usize = 32;

impl Pattern {
    pub(crate) const NONE: &Pattern = &Pattern { id: 0, period: 1, pointers: &[] };
    pub(crate) const ALL: &Pattern = &Pattern { id: 1, period: 1, pointers: &[0] };
    pub(crate) const STRING: &Pattern = &Pattern { id: 2, period: 2, pointers: &[0] };
    pub(crate) const INTERFACE: &Pattern = &Pattern { id: 3, period: 2, pointers: &[1] };
    pub(crate) const SLICE: &Pattern = &Pattern { id: 4, period: 3, pointers: &[0] };
    pub(crate) const MAP: &Pattern = &Pattern { id: 5, period: 8, pointers: &[1, 2] };

    /// The patterns that the runtime uses by itself, in order of `id`.
    const BUILT_IN: [&Pattern; 6] =
        [Self::NONE, Self::ALL, Self::STRING, Self::INTERFACE, Self::SLICE, Self::MAP];

    /// Numbers each pair of a pattern and a size class.
    #[inline]
    pub(super) fn kind(&self, class: usize) -> usize {
        self.id * CLASSES + class
    }

    /// The numbers of the pointer words among an object's first `words`.
    pub(super) fn words(&self, words: usize) -> impl Iterator<Item = usize> {
        (0..words)
            .step_by(self.period)
            .flat_map(|start| self.pointers.iter().map(move |word| start + word))
            .take_while(move |&word| word < words)
    }
}

impl Layout {
    /// A value without pointers.
    pub const fn bytes(size: usize) -> Layout {
        Layout { size, pattern: Pattern::NONE }
    }

    /// A value of whole words, any of which may be a pointer.
    pub const fn conservative(size: usize) -> Layout {
        Layout { size, pattern: Pattern::ALL }
    }

    /// The same pattern, repeated to another size.
    pub fn resized(&self, size: usize) -> Layout {
        Layout { size, ..*self }
    }

    /// The offsets of the words that may be pointers.
    pub fn pointer_offsets(&self) -> impl Iterator<Item = usize> + use<> {
        self.pattern.words(self.size / 8).map(|word| 8 * word)
    }

    pub fn is_pointer(&self, offset: usize) -> bool {
        self.pattern.pointers.binary_search(&(offset / 8 % self.pattern.period)).is_ok()
    }

    pub fn has_pointers(&self) -> bool {
        !self.pattern.pointers.is_empty()
    }

    /// The period and the pointers for which [`Layouts::get`] gives this layout.
    pub fn pattern(&self) -> (usize, &'static [usize]) {
        (8 * self.pattern.period, self.pattern.pointers)
    }

    /// Whether the offset that [`Layout::inline`] gives is the same in every program.
    pub fn has_fixed_cache(&self) -> bool {
        self.pattern.id < Pattern::BUILT_IN.len()
    }

    /// For a value that generated code may allocate inline: the byte offset of its (cursor, limit)
    /// pair in [`Caches`](super::Caches), and how far to bump the cursor.
    pub fn inline(&self) -> Option<(usize, usize)> {
        let class = class_of(self.size).filter(|_| self.size > 0)?;
        Some((self.pattern.kind(class) * CACHE_SIZE, slot_size(class)))
    }
}

/// The layouts of one program, interned. They are freed with it.
#[derive(Default)]
pub struct Layouts {
    layouts: FxHashMap<(usize, usize), Pinned<Layout>>,
    by_shape: FxHashMap<(usize, &'static [usize]), &'static Pattern>,
    /// Those after the built-in ones, each with the words that it borrows.
    patterns: Vec<(Pinned<Pattern>, Vec<usize>)>,
}

impl Layouts {
    /// A value of `size` bytes. Its pointers are at the words `pointers` (ascending) of a pattern that
    /// repeats every `period` bytes: the size itself, or an array's element size.
    pub fn get(&mut self, size: usize, period: usize, pointers: &[usize]) -> &'static Layout {
        let pattern = if size == 0 || pointers.is_empty() {
            Pattern::NONE
        } else {
            let (period, pointers) = shortest_repeat(period / 8, pointers);
            self.pattern(period, pointers)
        };
        let entry = self.layouts.entry((size, pattern.id));
        entry.or_insert_with(|| Pinned::new(Layout { size, pattern })).get()
    }

    /// The layout of the slots behind an offset that [`Layout::inline`] gave.
    pub fn at_offset(&self, offset: usize) -> Layout {
        let kind = offset / CACHE_SIZE;
        let pattern = match (kind / CLASSES).checked_sub(Pattern::BUILT_IN.len()) {
            Some(index) => self.patterns[index].0.get(),
            None => Pattern::BUILT_IN[kind / CLASSES],
        };
        Layout { size: slot_size(kind % CLASSES), pattern }
    }

    fn pattern(&mut self, period: usize, pointers: &[usize]) -> &'static Pattern {
        let same = |known: &&Pattern| known.period == period && known.pointers == pointers;
        if let Some(known) = Pattern::BUILT_IN.into_iter().find(same) {
            return known;
        }

        let words = pointers.to_vec();
        // SAFETY: the vector is never changed, and is kept for as long as anything refers to it.
        let pointers: &'static [usize] = unsafe { &*std::ptr::from_ref(words.as_slice()) };
        if let Some(known) = self.by_shape.get(&(period, pointers)) {
            return known;
        }

        let id = Pattern::BUILT_IN.len() + self.patterns.len();
        if id == MAX_PATTERNS {
            return Pattern::ALL;
        }
        let owner = Pinned::new(Pattern { id, period, pointers });
        let pattern = owner.get();
        self.patterns.push((owner, words));
        self.by_shape.insert((period, pointers), pattern);
        pattern
    }
}

/// The shortest pattern whose repeats spell this one.
fn shortest_repeat(period: usize, pointers: &[usize]) -> (usize, &[usize]) {
    // `count` is the number of pointers in one repeat.
    (1..pointers.len())
        .filter(|&count| pointers.len().is_multiple_of(count))
        .filter(|&count| period.is_multiple_of(pointers.len() / count))
        .map(|count| (period / (pointers.len() / count), &pointers[..count]))
        .find(|&(step, first)| {
            pointers.iter().zip(&pointers[first.len()..]).all(|(word, next)| word + step == *next)
        })
        .unwrap_or((period, pointers))
}

/// A box that lends its contents for as long as the program lives.
struct Pinned<T>(NonNull<T>);

// SAFETY: it owns a value that nothing changes.
unsafe impl<T: Send + Sync> Send for Pinned<T> {}
// SAFETY: it gives out only shared references to the value.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T> Pinned<T> {
    fn new(value: T) -> Self {
        Pinned(NonNull::from(Box::leak(Box::new(value))))
    }

    fn get(&self) -> &'static T {
        // SAFETY: the program owns its `Layouts`, and outlives all that it hands a layout to.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: `new` leaked this box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
