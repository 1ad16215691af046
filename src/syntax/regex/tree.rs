//! A regex as it is written, and what follows from its shape alone.

/// Go's limit on a counted repeat, and on the product of nested ones.
const MAX_REPEAT: u64 = 1000;
const UNICODE_CLASS_SIZE: u64 = 100;

pub struct Tree<'a> {
    pub branches: Vec<Branch<'a>>,
    /// How many characters the ranges under `(?i)` span. Go looks up the other case of each.
    pub folded_characters: u64,
    /// How many bytes Go reads in search of a `:]` that never comes.
    pub searched_bytes: u64,
}

/// One alternative.
pub type Branch<'a> = Vec<Node<'a>>;

pub enum Node<'a> {
    Literal(u32),
    Dot,
    Class(Class<'a>),
    Anchor { matches_empty: bool },
    Group { captures: bool, branches: Vec<Branch<'a>> },
    Repeat { inner: Box<Node<'a>>, min: u64, max: Option<u64> },
}

/// The counts are upper bounds.
#[derive(Default)]
pub struct Class<'a> {
    pub text: &'a str,
    pub ranges: u64,
    pub characters: u64,
    pub unicode_classes: u64,
}

/// How often Go writes out what is repeated.
pub fn copies(min: u64, max: Option<u64>) -> u64 {
    max.unwrap_or(min).max(1)
}

pub fn matches_empty(branches: &[Branch]) -> bool {
    branches.iter().any(|branch| branch.iter().all(Node::matches_empty))
}

/// The size once repeats are expanded. It fails if one of them is not valid.
pub fn size(branches: &[Branch]) -> Result<u64, String> {
    size_within(branches, 1)
}

/// `repeats` is the product of the repeats around `branches`.
fn size_within(branches: &[Branch], repeats: u64) -> Result<u64, String> {
    let nodes: Result<u64, String> = branches.iter().flatten().map(|node| node.size(repeats)).sum();
    Ok(nodes? + branches.len() as u64)
}

impl Node<'_> {
    fn matches_empty(&self) -> bool {
        match self {
            Self::Literal(_) | Self::Dot | Self::Class(_) => false,
            Self::Anchor { matches_empty } => *matches_empty,
            Self::Group { branches, .. } => matches_empty(branches),
            Self::Repeat { inner, min, .. } => *min == 0 || inner.matches_empty(),
        }
    }

    fn size(&self, repeats: u64) -> Result<u64, String> {
        match self {
            Self::Literal(_) | Self::Dot | Self::Anchor { .. } => Ok(1),
            Self::Class(class) => Ok(1 + class.unicode_classes * (UNICODE_CLASS_SIZE - 1)),
            Self::Group { branches, .. } => Ok(size_within(branches, repeats)? + 1),
            Self::Repeat { inner, min, max } => {
                let copies = copies(*min, *max);
                if max.is_some_and(|max| max < *min) {
                    return Err("a repeat's minimum is above its maximum".into());
                }
                if repeats.saturating_mul(copies) > MAX_REPEAT {
                    return Err(format!("a repeat is above {MAX_REPEAT} (nested repeats multiply)"));
                }
                Ok((inner.size(repeats * copies)? + 1) * copies)
            }
        }
    }
}
