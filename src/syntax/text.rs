//! Text as editors and shells save it.

/// UTF-8 with or without a byte order mark, or UTF-16 with one, which is what `>` writes in Windows PowerShell.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd.is_empty())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.filter(|text| !text.contains('\0')).ok_or_else(|| "the file is not text; save it as UTF-8".into())
}

/// A password, key or token. The newline and blank lines that editors leave are not part of it, but a space may be.
pub fn value(bytes: &[u8]) -> String {
    let text = decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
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
        assert!(decode(b"k\xe9y").is_err() && decode(b"k\0e\0y\0").is_err());
    }
}
