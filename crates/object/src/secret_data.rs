//! The values under a Secret's `data`.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

/// As the API server decodes it: line breaks are skipped, and so are spare bits at the end.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LENIENT.decode(text).or_else(|_| LENIENT.decode(text.replace(['\r', '\n'], ""))).ok()
}
