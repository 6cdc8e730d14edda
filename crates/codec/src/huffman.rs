//! Canonical Huffman codes of limited length, as deflate writes them.

#[derive(Clone, Copy, Default)]
pub struct Code {
    /// Reversed, so that the first bit to write is the lowest.
    pub bits: u32,
    pub length: u32,
}

/// A code for each symbol with a count, none over `longest` bits. At least two must have one.
pub fn codes<const N: usize>(counts: &[u32; N], longest: u32) -> [Code; N] {
    let mut symbols: Vec<usize> = (0..N).filter(|&symbol| counts[symbol] > 0).collect();
    symbols.sort_by_key(|&symbol| counts[symbol]);
    // Raising the rare symbols' weights flattens the tree.
    let total: u64 = counts.iter().copied().map(u64::from).sum();
    let mut least = (total >> longest) + 1;
    let depths = loop {
        let depths = depths(
            symbols
                .iter()
                .map(|&symbol| least.max(counts[symbol].into()))
                .collect(),
        );
        if depths.iter().all(|&depth| depth <= longest) {
            break depths;
        }
        least *= 2;
    };

    let mut codes = [Code::default(); N];
    let mut next = [0u32; 17];
    for (&symbol, &depth) in symbols.iter().zip(&depths) {
        codes[symbol].length = depth;
        next[depth as usize + 1] += 2;
    }
    for length in 1..next.len() {
        next[length] += 2 * next[length - 1];
    }
    for code in codes.iter_mut().filter(|code| code.length > 0) {
        code.bits = next[code.length as usize].reverse_bits() >> (32 - code.length);
        next[code.length as usize] += 1;
    }
    codes
}

/// Each leaf's depth in the optimal tree over rising `weights`.
fn depths(mut weights: Vec<u64>) -> Vec<u32> {
    let leaves = weights.len();
    let mut parents = vec![0; 2 * leaves - 1];
    // Joined nodes come out in rising order too, so the lightest is at the head of one of two runs.
    let (mut leaf, mut joined) = (0, leaves);
    for parent in leaves..parents.len() {
        let mut sum = 0;
        for _ in 0..2 {
            let take_leaf = leaf < leaves && (joined == parent || weights[leaf] <= weights[joined]);
            let head = if take_leaf { &mut leaf } else { &mut joined };
            parents[*head] = parent;
            sum += weights[*head];
            *head += 1;
        }
        weights.push(sum);
    }
    let mut depths = vec![0; parents.len()];
    for node in (0..parents.len() - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    depths.truncate(leaves);
    depths
}
