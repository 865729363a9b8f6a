//! Size classes. The sizes are Go's, because `append` reveals them through `cap`.

pub const PAGE: usize = 8 << 10;
/// Anything larger gets a span of its own.
pub const MAX_SMALL: usize = 32 << 10;
pub const CLASSES: usize = SIZES.len();

const SIZES: [u16; 67] = [
    8, 16, 24, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352,
    384, 416, 448, 480, 512, 576, 640, 704, 768, 896, 1024, 1152, 1280, 1408, 1536, 1792, 2048,
    2304, 2688, 3072, 3200, 3456, 4096, 4864, 5376, 6144, 6528, 6784, 6912, 8192, 9472, 9728,
    10240, 10880, 12288, 13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672,
    32768,
];

/// The class for each size in words.
static BY_WORDS: [u8; MAX_SMALL / 8 + 1] = {
    let mut table = [0; MAX_SMALL / 8 + 1];
    let mut words = 0;
    let mut class = 0;
    while words < table.len() {
        if words * 8 > SIZES[class] as usize {
            class += 1;
        }
        table[words] = class as u8;
        words += 1;
    }
    table
};

/// The smallest class that holds `size` bytes, if any does.
#[inline]
pub fn class_of(size: usize) -> Option<usize> {
    (size <= MAX_SMALL).then(|| BY_WORDS[size.div_ceil(8)].into())
}

#[inline]
pub fn slot_size(class: usize) -> usize {
    SIZES[class].into()
}

/// The fewest pages that waste at most an eighth when cut into slots of this class.
pub fn span_pages(class: usize) -> usize {
    let mut bytes = PAGE;
    while bytes % slot_size(class) > bytes / 8 {
        bytes += PAGE;
    }
    bytes / PAGE
}

/// How many bytes a Go program may use of an allocation that asked for `size`.
///
/// Go spends a word of each larger object that has pointers on a header. gol has no headers, but
/// leaves that word unused so that capacities agree.
pub fn usable_size(size: usize, has_pointers: bool) -> usize {
    const HEADER: usize = 8;
    if size > MAX_SMALL - HEADER {
        return size.next_multiple_of(PAGE);
    }
    let header = if has_pointers && size > 512 { HEADER } else { 0 };
    class_of(size + header).map_or(size, |class| slot_size(class) - header)
}
