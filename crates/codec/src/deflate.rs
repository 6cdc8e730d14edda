//! A deflate made for filtered renders: runs of zeros, and a Huffman code fitted to the rest.
//!
//! It never searches for matches. That costs a fifth to a third in size against zlib's level 6,
//! whose search would take several times longer than tracing the picture.

use fearless_simd::{Level, dispatch};

use crate::huffman::{self, Code};

/// Runs are found a word at a time.
const WORD: usize = 16;
type Word = [u8; WORD];

/// The code is fitted to one word in this many.
const SAMPLED: usize = 7;
/// Four codes and the bits left over from the last four fit a 64-bit store.
const LONGEST_CODE: u32 = 14;
const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 286;
const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 258;
const HEADER_ROOM: usize = 320;
/// The order in which the header gives the code for code lengths.
const LENGTH_ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];

/// Words to spell out, and the run of zeros after them.
struct Span<'a> {
    literals: &'a [Word],
    zeros: usize,
}

/// Appends `data` as one block of raw deflate and a sync flush.
pub fn deflate(data: &[u8], out: &mut Vec<u8>) {
    dispatch!(Level::new(), _ => write_block(data, out));
}

#[inline(always)]
fn write_block(data: &[u8], out: &mut Vec<u8>) {
    let (words, tail) = data.as_chunks();
    let spans = spans(words);
    let codes = huffman::codes(&counts(&spans), LONGEST_CODE);
    let most_codes = |span: &Span| span.literals.len() * WORD + span.zeros / LONGEST_MATCH + 5;
    let room = HEADER_ROOM + 2 * (spans.iter().map(most_codes).sum::<usize>() + WORD);
    let start = out.len();
    out.resize(start + room, 0);

    let mut writer = BitWriter {
        out: &mut out[start..],
        written: 0,
        pending: 0,
        count: 0,
    };
    write_header(&mut writer, &codes);
    for span in &spans {
        for four in span.literals.as_flattened().as_chunks::<4>().0 {
            let (mut bits, mut length) = (0, 0);
            for &byte in four {
                let code = codes[usize::from(byte)];
                bits |= u64::from(code.bits) << length;
                length += code.length;
            }
            writer.put(bits, length);
        }
        write_zeros(&mut writer, &codes, span.zeros);
    }
    for &byte in tail {
        writer.put_code(codes[usize::from(byte)]);
    }
    writer.put_code(codes[END_OF_BLOCK]);
    // The sync flush: an empty stored block, which ends on a byte.
    writer.put(0, 3);
    writer.put(0, (8 - writer.count) % 8);
    writer.put(0xffff_0000, 32);
    let written = writer.written;
    out.truncate(start + written);
}

#[inline(always)]
fn spans(mut words: &[Word]) -> Vec<Span<'_>> {
    let is_zero = |word: &&Word| u128::from_ne_bytes(**word) == 0;
    let mut spans = Vec::new();
    while !words.is_empty() {
        let (literals, rest) =
            words.split_at(words.iter().take_while(|word| !is_zero(word)).count());
        let zeros = rest.iter().take_while(is_zero).count();
        spans.push(Span {
            literals,
            zeros: zeros * WORD,
        });
        words = &rest[zeros..];
    }
    spans
}

/// About how often each symbol comes. None gets zero, since the sample may have missed it.
fn counts(spans: &[Span]) -> [u32; SYMBOLS] {
    // Neighbouring bytes are often equal, and would wait for each other in one table.
    let mut tables = [[0u32; 256]; 4];
    let mut counts = [1; SYMBOLS];
    let mut skip = 0;
    for span in spans {
        while let Some(word) = span.literals.get(skip) {
            for (index, &byte) in word.iter().enumerate() {
                tables[index % 4][usize::from(byte)] += SAMPLED as u32;
            }
            skip += SAMPLED;
        }
        skip -= span.literals.len();
        let (longest, rest) = matches(span.zeros);
        counts[0] += 1;
        counts[SYMBOLS - 1] += longest as u32;
        if rest >= SHORTEST_MATCH {
            counts[length_symbol(rest).0] += 1;
        }
    }
    for (byte, count) in counts[..256].iter_mut().enumerate() {
        *count += tables.iter().map(|table| table[byte]).sum::<u32>();
    }
    counts
}

/// A run is one zero and copies of it: some of the longest length, and the rest.
fn matches(zeros: usize) -> (usize, usize) {
    let copies = zeros.saturating_sub(1);
    (copies / LONGEST_MATCH, copies % LONGEST_MATCH)
}

/// The symbol for a match shorter than the longest, and its extra bits.
fn length_symbol(length: usize) -> (usize, Code) {
    let beyond = (length - SHORTEST_MATCH) as u32;
    let extra = (beyond | 4).ilog2() - 2;
    let symbol = END_OF_BLOCK as u32 + 1 + 4 * extra + (beyond >> extra);
    (
        symbol as usize,
        Code {
            bits: beyond & ((1 << extra) - 1),
            length: extra,
        },
    )
}

#[inline(always)]
fn write_zeros(writer: &mut BitWriter, codes: &[Code; SYMBOLS], zeros: usize) {
    if zeros == 0 {
        return;
    }
    // Every match ends in one zero bit, the code for distance 1.
    let with_distance = |code: Code| Code {
        length: code.length + 1,
        ..code
    };
    let (longest, rest) = matches(zeros);
    writer.put_code(codes[0]);
    for _ in 0..longest {
        writer.put_code(with_distance(codes[SYMBOLS - 1]));
    }
    if rest >= SHORTEST_MATCH {
        let (symbol, extra) = length_symbol(rest);
        writer.put_code(codes[symbol]);
        writer.put_code(with_distance(extra));
    } else {
        for _ in 0..rest {
            writer.put_code(codes[0]);
        }
    }
}

#[inline(always)]
fn write_header(writer: &mut BitWriter, codes: &[Code; SYMBOLS]) {
    // Two distance codes of one bit, because not every decoder takes a lone one.
    let lengths = || codes.iter().map(|code| code.length as usize).chain([1, 1]);
    let mut counts = [0; LENGTH_ORDER.len()];
    lengths().for_each(|length| counts[length] += 1);
    let length_codes = huffman::codes(&counts, 7);

    // Not the last block; its codes follow; then how many there are of each kind.
    writer.put(0b100, 3);
    writer.put(SYMBOLS as u64 - 257, 5);
    writer.put(2 - 1, 5);
    writer.put(LENGTH_ORDER.len() as u64 - 4, 4);
    for length in LENGTH_ORDER {
        writer.put(length_codes[length].length.into(), 3);
    }
    for length in lengths() {
        writer.put_code(length_codes[length]);
    }
}

struct BitWriter<'a> {
    out: &'a mut [u8],
    written: usize,
    /// The `count` bits, fewer than 8, that do not yet fill a byte.
    pending: u64,
    count: u32,
}

impl BitWriter<'_> {
    /// Up to 56 bits.
    #[inline(always)]
    fn put(&mut self, bits: u64, length: u32) {
        self.pending |= bits << self.count;
        self.count += length;
        self.out[self.written..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.written += self.count as usize / 8;
        self.pending >>= self.count & !7;
        self.count &= 7;
    }

    #[inline(always)]
    fn put_code(&mut self, code: Code) {
        self.put(code.bits.into(), code.length);
    }
}
