//! Text as editors and shells save it.

use encoding_rs::UTF_8;

/// UTF-8 with or without a byte order mark, or UTF-16 with one, which is what `>` writes in Windows PowerShell.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    // UTF-16 without a mark passes for UTF-8 that is full of these.
    if is_malformed || text.contains('\0') {
        return Err("the file is not text; save it as UTF-8".into());
    }
    Ok(text.into_owned())
}

/// A password, key or token. The newline and blank lines that editors leave are not part of it, but a space may be.
pub fn value(bytes: &[u8]) -> String {
    let (text, ..) = UTF_8.decode(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let last_word_end = text.trim_end().len();
    let line_end = text[last_word_end..].find(['\r', '\n']).map_or(text.len(), |offset| last_word_end + offset);
    text[..line_end].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_same_however_it_was_saved() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| "\u{feff} kéy \r\n".encode_utf16().flat_map(unit).collect();
        let files: [Vec<u8>; 4] =
            [" kéy ".into(), "\u{feff} kéy \n\t \n\n".into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        for file in files {
            assert_eq!(value(&file), " kéy ");
        }
        assert_eq!(value(b"{\n\n}\n"), "{\n\n}");
    }

    #[test]
    fn what_is_not_text_is_refused() {
        let (latin_1, unmarked_utf16) = (b"k\xe9y", b"k\0e\0y\0");
        let (half_a_unit, lone_surrogate) = (b"\xff\xfek\0e", b"\xff\xfe\0\xd8k\0");
        for file in [&latin_1[..], unmarked_utf16, half_a_unit, lone_surrogate] {
            assert!(decode(file).is_err(), "{file:?}");
        }
    }
}
