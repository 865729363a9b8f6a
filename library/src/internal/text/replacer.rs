//! `strings.Replacer`: a trie of the old strings, tried at each byte that can start one.

use rustc_hash::FxHashMap;

use crate::support::scratch::{Scratch, afford};
use gol_runtime::heap::Owned;
use gol_runtime::natives;
use gol_runtime::panic::Panic;
use gol_runtime::scheduler::Running;
use gol_runtime::value::{BorrowedSlice, Str};

pub struct Trie {
    /// The root's children, by byte; 0 is none.
    starts: [u32; 256],
    edges: FxHashMap<(u32, u8), u32>,
    nodes: Vec<Node>,
    replacements: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The earliest pair whose old string ends here.
    pair: Option<usize>,
    has_children: bool,
}

impl Trie {
    fn new(pairs: &[Str]) -> Trie {
        let replacements = pairs.chunks_exact(2).map(|pair| pair[1].to_vec()).collect();
        let nodes = vec![Node::default()];
        let mut trie = Trie { starts: [0; 256], edges: FxHashMap::default(), nodes, replacements };
        for (pair, old) in pairs.iter().step_by(2).enumerate() {
            let end = old.iter().fold(0, |node, &byte| trie.extend(node, byte));
            trie.nodes[end as usize].pair.get_or_insert(pair);
        }
        trie
    }

    /// The child of `node` for this byte, which is added if it is new.
    fn extend(&mut self, node: u32, byte: u8) -> u32 {
        self.nodes[node as usize].has_children = true;
        let child = match node {
            0 => &mut self.starts[usize::from(byte)],
            _ => self.edges.entry((node, byte)).or_default(),
        };
        if *child == 0 {
            *child = self.nodes.len() as u32;
            self.nodes.push(Node::default());
        }
        *child
    }

    /// The earliest pair with a non-empty old string that `text` starts with, and that one's length.
    #[inline]
    fn earliest(&self, text: &[u8]) -> Option<(usize, usize)> {
        let mut node = self.starts[usize::from(*text.first()?)];
        let mut best = None;
        let mut len = 1;
        while node != 0 {
            let Node { pair, has_children } = self.nodes[node as usize];
            if let Some(pair) = pair
                && best.is_none_or(|best| (pair, len) < best)
            {
                best = Some((pair, len));
            }

            let next = text.get(len).filter(|_| has_children);
            node = next.and_then(|&byte| self.edges.get(&(node, byte))).copied().unwrap_or(0);
            len += 1;
        }
        best
    }

    /// The first place where an old string could start.
    fn next_start(&self, text: &[u8]) -> Option<usize> {
        if self.nodes[0].pair.is_some() {
            return Some(0);
        }
        text.iter().position(|&byte| self.starts[usize::from(byte)] != 0)
    }

    fn replace(&self, mut text: &[u8]) -> Result<Scratch, Panic> {
        let mut out = Scratch::take();
        let empty = self.nodes[0].pair;
        loop {
            let found = self.earliest(text);
            // The empty string matches once at each place, unless an earlier pair does.
            if let Some(empty) = empty.filter(|&empty| found.is_none_or(|(pair, _)| empty < pair)) {
                out.append(&self.replacements[empty])?;
            }

            match (found, text) {
                (Some((pair, len)), _) => {
                    out.append(&self.replacements[pair])?;
                    text = &text[len..];
                }
                (None, [_, rest @ ..]) => {
                    let kept = 1 + self.next_start(rest).unwrap_or(rest.len());
                    out.append(&text[..kept])?;
                    text = &text[kept..];
                }
                (None, []) => return Ok(out),
            }
        }
    }
}

natives! {
    [paced]
    fn newTrie(g: &mut Running, pairs: BorrowedSlice<Str>) -> Result<Owned<Trie>, Panic> {
        let size = size_of::<Trie>() + pairs.iter().map(|text| 32 * text.len()).sum::<usize>();
        afford(size / 32)?;
        let trie = g.compute(size, || Trie::new(&pairs));
        Ok(g.adopt(trie, size))
    }

    [long(text.len())]
    fn mayMatch(trie: Owned<Trie>, text: &[u8]) -> bool {
        trie.next_start(text).is_some()
    }

    [long(text.len())]
    fn replaceByTrie(trie: Owned<Trie>, text: &[u8]) -> Result<Scratch, Panic> {
        trie.replace(text)
    }
}
