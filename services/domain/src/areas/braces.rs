//! Brace expansion: `src/{a,b}.rs` stands for `src/a.rs` and `src/b.rs`.

/// Text with its `{a,b}` groups found. Braces that are unbalanced or hold no comma are plain text.
pub(super) struct Braces<'a>(Vec<Part<'a>>);

enum Part<'a> {
    Text(&'a str),
    Group(Vec<Braces<'a>>),
}

impl<'a> Braces<'a> {
    /// Recursion is as deep as the groups nest, so the caller bounds the length of `text`.
    pub fn parse(text: &'a str) -> Self {
        let mut parts = Vec::new();
        let mut position = 0;
        for delimiters in outermost_groups(text) {
            parts.push(Part::Text(&text[position..delimiters[0]]));
            let alternatives = delimiters.windows(2).map(|pair| Self::parse(&text[pair[0] + 1..pair[1]]));
            parts.push(Part::Group(alternatives.collect()));
            position = delimiters[delimiters.len() - 1] + 1;
        }
        parts.push(Part::Text(&text[position..]));
        Self(parts)
    }

    /// How many texts [`Self::expand`] would return, without building them.
    pub fn count(&self) -> usize {
        let count_part = |part: &Part<'a>| match part {
            Part::Text(_) => 1,
            Part::Group(alternatives) => alternatives.iter().map(Self::count).fold(0, usize::saturating_add),
        };
        self.0.iter().map(count_part).fold(1, usize::saturating_mul)
    }

    pub fn expand(&self) -> Vec<String> {
        let mut texts = vec![String::new()];
        for part in &self.0 {
            match part {
                Part::Text(ending) => texts.iter_mut().for_each(|text| text.push_str(ending)),
                Part::Group(alternatives) => {
                    let endings: Vec<String> = alternatives.iter().flat_map(Self::expand).collect();
                    texts = texts.iter().flat_map(|text| endings.iter().map(move |end| text.clone() + end)).collect();
                }
            }
        }
        texts
    }
}

/// For each group that no other group contains, the offsets of its `{`, its commas and its `}`.
fn outermost_groups(text: &str) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut unclosed: Vec<Vec<usize>> = Vec::new();
    for (offset, byte) in text.bytes().enumerate() {
        match (byte, unclosed.last_mut()) {
            (b'{', _) => unclosed.push(vec![offset]),
            (b',', Some(delimiters)) => delimiters.push(offset),
            (b'}', _) => {
                let Some(mut delimiters) = unclosed.pop().filter(|delimiters| delimiters.len() > 1) else { continue };
                delimiters.push(offset);
                groups.truncate(groups.partition_point(|earlier| earlier[0] < delimiters[0]));
                groups.push(delimiters);
            }
            _ => {}
        }
    }
    groups
}
