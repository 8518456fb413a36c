//! The same text, as other editors would save it.

/// With CRLF, with a byte order mark, and as UTF-16. Nothing unless the text has none of those.
pub fn otherwise(bytes: &[u8]) -> Vec<Vec<u8>> {
    let plain = str::from_utf8(bytes).ok().filter(|text| !text.contains(['\r', '\u{feff}']));
    let Some(text) = plain else { return Vec::new() };
    let marked = format!("\u{feff}{text}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![text.replace('\n', "\r\n").into(), marked.into(), wide]
}
