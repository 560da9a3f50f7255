//! Users' text inside generated markdown.

/// `text` as one line of markdown that renders as that text, in a paragraph, heading, list item or table cell.
///
/// Each run of whitespace and control characters becomes one space. Agents read the result raw, so a character is
/// escaped only where it could be markup: `max_items` and `R&D` stay as they are.
pub fn inline(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    let leading_digits = line.bytes().take_while(u8::is_ascii_digit).count();

    let mut escaped = String::with_capacity(line.len());
    for (offset, c) in line.char_indices() {
        let (before, after) = (&line[..offset], &line[offset + c.len_utf8()..]);
        let could_be_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '<' => !after.starts_with(' '),
            '&' => after.trim_start_matches(|c: char| c == '#' || c.is_ascii_alphanumeric()).starts_with(';'),
            // These open a block at the start of a line, and a final `#` closes a heading.
            '>' | '-' | '+' | '=' => before.is_empty(),
            '#' => before.is_empty() || (after.is_empty() && before.ends_with([' ', '#'])),
            '.' | ')' => offset > 0 && offset == leading_digits && (after.is_empty() || after.starts_with(' ')),
            _ => false,
        };
        if could_be_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
