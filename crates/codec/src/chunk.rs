//! PNG's framing: length, type, payload, CRC.

pub const IDAT: &[u8; 4] = b"IDAT";

/// Appends a chunk whose payload `fill` appends.
pub fn append(out: &mut Vec<u8>, kind: &[u8; 4], fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4]);
    out.extend(kind);
    fill(out);
    let length = i32::try_from(out.len() - start - 8).expect("a chunk is under 2 GiB");
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    let crc = crc32fast::hash(&out[start + 4..]);
    out.extend(crc.to_be_bytes());
}

/// The first chunk's type and payload, and what follows it, if it is whole and its CRC is right.
pub fn split_first(bytes: &[u8]) -> Option<(&[u8; 4], &[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    let covered = (u32::from_be_bytes(*length) as usize).checked_add(4)?;
    let (covered, rest) = rest.split_at_checked(covered)?;
    let (crc, rest) = rest.split_first_chunk()?;
    let (kind, payload) = covered.split_first_chunk()?;
    (crc32fast::hash(covered) == u32::from_be_bytes(*crc)).then_some((kind, payload, rest))
}
