//! Where the lists and objects of well-formed JSON end, so that passing over one costs nothing.

/// One entry for each list and object, in the order in which they open.
#[derive(Default)]
pub(crate) struct Outline(Vec<Extent>);

/// The size limits keep both in range.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// The offset after its closing bracket.
    end: u32,
    /// The number of the first list or object that opens after it.
    next: u32,
}

impl Outline {
    pub(crate) fn of(json: &str) -> Self {
        let (mut extents, mut open) = (Vec::new(), Vec::new());
        let (bytes, mut at) = (json.as_bytes(), 0);
        while at < bytes.len() {
            match bytes[at] {
                b'"' => at += scalar_length(&bytes[at..]) - 1,
                b'[' | b'{' => {
                    open.push(extents.len());
                    extents.push(Extent::default());
                }
                b']' | b'}' => {
                    if let Some(number) = open.pop() {
                        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
                        extents[number] =
                            Extent { end: narrow(at + 1), next: narrow(extents.len()) };
                    }
                }
                _ => {}
            }
            at += 1;
        }
        Self(extents)
    }

    /// Where the list or object `number` ends, and the number of the next one after that.
    pub(crate) fn pass_over(&self, number: usize) -> (usize, usize) {
        let Extent { end, next } = self.0[number];
        (end as usize, next as usize)
    }
}

/// The length of the string, number or word that `json` starts with.
pub(crate) fn scalar_length(json: &[u8]) -> usize {
    if json[0] != b'"' {
        let ends = |byte: &u8| matches!(byte, b',' | b']' | b'}' | ..=b' ');
        return json.iter().position(ends).unwrap_or(json.len());
    }
    let mut at = 1;
    while at < json.len() && json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
