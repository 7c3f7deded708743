//! Telling what a person meant to write.

/// Whether two words are the same but for letter case, `_`, `-` and spaces.
pub fn same_word(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// The known word that `word` is most likely a misspelling of, if any is close.
///
/// Apart from letter case and separators, a word may be one slip away, or two from eight letters
/// on. Swapping two neighbours is one slip.
pub fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = letters(word).collect();
    let length = word.chars().count();
    let slips_from = |candidate: &str| {
        let candidate_length = letters(candidate).count();
        let allowed = match length.max(candidate_length) {
            3..8 => 1,
            8..=LONGEST_WORD => 2,
            _ => return letters(candidate).eq(word.chars()).then_some(0),
        };
        if length.abs_diff(candidate_length) > allowed {
            return None;
        }
        let slips = strsim::osa_distance(&word, &letters(candidate).collect::<String>());
        (slips <= allowed).then_some(slips)
    };
    let close = known.into_iter().filter_map(|known| Some((slips_from(known)?, known)));
    close.min_by_key(|&(slips, _)| slips).map(|(_, known)| known)
}

fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars()
        .filter(|c| !matches!(c, '_' | '-') && !c.is_whitespace())
        .filter_map(|c| c.to_lowercase().next())
}

/// Edit distance is quadratic, so longer texts are only compared for equality.
const LONGEST_WORD: usize = 200;
