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

/// What follows the first chunk, if that is a whole IDAT with the right CRC.
pub fn skip_idat(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let covered = (u32::from_be_bytes(*length) as usize).checked_add(IDAT.len())?;
    let (covered, rest) = rest.split_at_checked(covered)?;
    let (crc, rest) = rest.split_first_chunk()?;
    (covered.starts_with(IDAT) && crc32fast::hash(covered) == u32::from_be_bytes(*crc))
        .then_some(rest)
}
