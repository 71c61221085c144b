//! Gzip whose output depends on its input alone. A library's may differ between its versions and between processors.
//!
//! It writes one block with the fixed codes of RFC 1951, and takes the last earlier match that it finds.

const WINDOW: usize = 32 << 10;
const SHORTEST_MATCH: usize = 4;
const LONGEST_MATCH: usize = 258;
const END_OF_BLOCK: usize = 256;

pub fn compress(input: &[u8]) -> Vec<u8> {
    let mut out = Bits { bytes: vec![0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff], pending: 0, count: 0 };
    // The last block, with fixed codes.
    out.number(0b011, 3);
    let mut last_seen = vec![0; 1 << 16];
    let mut remember = |at: usize| {
        let hash = u32::from_le_bytes(*input[at..].first_chunk()?).wrapping_mul(0x9e37_79b1) >> 16;
        Some(std::mem::replace(&mut last_seen[hash as usize], at))
    };
    let mut at = 0;
    while at < input.len() {
        let earlier = remember(at).filter(|earlier| (1..=WINDOW).contains(&(at - earlier)));
        let common =
            |earlier| std::iter::zip(&input[earlier..], &input[at..]).take(LONGEST_MATCH).take_while(|(a, b)| a == b);
        match earlier.map(|earlier| (common(earlier).count(), at - earlier)) {
            Some((length @ SHORTEST_MATCH.., distance)) => {
                out.repeat(length, distance);
                (at + 1..at + length).for_each(|inside| _ = remember(inside));
                at += length;
            }
            _ => {
                out.symbol(input[at].into());
                at += 1;
            }
        }
    }
    out.symbol(END_OF_BLOCK);
    out.number(0, 7);
    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    out.bytes.extend([checksum.sum(), checksum.amount()].map(u32::to_le_bytes).as_flattened());
    out.bytes
}

struct Bits {
    bytes: Vec<u8>,
    pending: usize,
    count: u32,
}

impl Bits {
    fn number(&mut self, value: usize, width: u32) {
        self.pending |= (value & ((1 << width) - 1)) << self.count;
        self.count += width;
        while self.count >= 8 {
            self.bytes.push(self.pending as u8);
            (self.pending, self.count) = (self.pending >> 8, self.count - 8);
        }
    }

    /// Unlike a number, a code starts with its highest bit.
    fn code(&mut self, code: usize, width: u32) {
        self.number(code.reverse_bits() >> (usize::BITS - width), width);
    }

    fn symbol(&mut self, symbol: usize) {
        match symbol {
            0..144 => self.code(0x30 + symbol, 8),
            144..256 => self.code(0x190 + symbol - 144, 9),
            256..280 => self.code(symbol - 256, 7),
            _ => self.code(0xc0 + symbol - 280, 8),
        }
    }

    /// A length or distance is a symbol for its highest bits, followed by the others.
    fn repeat(&mut self, length: usize, distance: usize) {
        if length == LONGEST_MATCH {
            self.symbol(285);
        } else {
            let extra = ((length - 3) | 4).ilog2() - 2;
            self.symbol(257 + 4 * extra as usize + ((length - 3) >> extra));
            self.number(length - 3, extra);
        }
        let extra = ((distance - 1) | 2).ilog2() - 1;
        self.code(2 * extra as usize + ((distance - 1) >> extra), 5);
        self.number(distance - 1, extra);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn every_length_and_range_of_distances_inflates_again() {
        let mut noise = vec![0; WINDOW + 1];
        blake3::Hasher::new().finalize_xof().fill(&mut noise);
        let lengths = (0..=2 * LONGEST_MATCH).map(|length| [&noise[..600], &noise[..length]].concat());
        let distances = (0..=15).flat_map(|power| [1 << power, (1 << power) + 1]).map(|size| noise[..size].repeat(6));
        for input in lengths.chain(distances).chain([Vec::new()]) {
            let mut inflated = Vec::new();
            flate2::read::GzDecoder::new(&compress(&input)[..]).read_to_end(&mut inflated).unwrap();
            assert!(inflated == input, "{} bytes", input.len());
        }
        assert!(compress(&noise[..1000].repeat(100)).len() < 3000);
    }
}
