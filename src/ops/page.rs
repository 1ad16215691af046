//! Searching a long list, and cutting it into pages. Pure.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::fault::Faults;

const LONGEST_SEARCH: usize = 200;
/// Tells a token from other text.
const TOKEN_PREFIX: &str = "after:";

/// Words, all of which an item must have somewhere, in any case.
#[derive(Default)]
pub struct Search(Vec<String>);

/// A token holds the key of the last item before it. So any replica can go on, and no item that stays is missed.
pub struct Paging {
    limit: usize,
    after: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// On all pages.
    pub total: usize,
    /// Empty on the last page.
    pub next: String,
}

impl Search {
    pub fn read(text: &str) -> Result<Self, Faults> {
        if text.len() > LONGEST_SEARCH {
            return Err(Faults::one("search", format!("is longer than {LONGEST_SEARCH} bytes; use fewer words")));
        }
        Ok(Self(text.split_whitespace().map(str::to_lowercase).collect()))
    }

    pub fn finds(&self, text: impl FnOnce() -> String) -> bool {
        self.0.is_empty() || {
            let text = text().to_lowercase();
            self.0.iter().all(|word| text.contains(word))
        }
    }
}

impl Paging {
    /// Everything on one page.
    pub const WHOLE: Self = Self { limit: usize::MAX, after: None };

    pub fn read(limit: u32, token: &str) -> Result<Self, Faults> {
        let decoded = URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let after = decoded.and_then(|text| text.strip_prefix(TOKEN_PREFIX).map(String::from));
        if after.is_none() && !token.is_empty() {
            return Err(Faults::one("continue", "is not from a reply; leave it out for the first page"));
        }
        Ok(Self { limit: if limit == 0 { usize::MAX } else { limit as usize }, after })
    }

    /// In the order of the keys, which must be unique.
    pub fn cut<T>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> Page<T> {
        let mut keyed = Vec::from_iter(items.into_iter().map(|item| (key(&item), item)));
        let total = keyed.len();
        keyed.retain(|(key, _)| self.after.as_ref().is_none_or(|after| key > after));
        keyed.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let has_more = keyed.len() > self.limit;
        keyed.truncate(self.limit);
        let last = keyed.last().filter(|_| has_more);
        let next = last.map(|(key, _)| URL_SAFE_NO_PAD.encode(format!("{TOKEN_PREFIX}{key}"))).unwrap_or_default();
        Page { items: keyed.into_iter().map(|(_, item)| item).collect(), total, next }
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), total: self.total, next: self.next }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(items: &'static str, limit: u32, token: &str) -> Page<char> {
        Paging::read(limit, token).unwrap().cut(items.chars(), char::to_string)
    }

    #[test]
    fn a_list_that_changes_between_pages_loses_and_repeats_nothing_that_stays() {
        let first = page("fdbh", 2, "");
        assert_eq!((first.items, first.total), (vec!['b', 'd'], 4));
        assert_eq!(page("abfh", 2, &first.next), Page { items: vec!['f', 'h'], total: 4, next: String::new() });
        assert_eq!(page("fdbh", 0, "").items.len(), 4);
    }

    #[test]
    fn a_made_up_token_is_refused() {
        for token in ["2", "!", "YWJj"] {
            assert!(Paging::read(1, token).is_err(), "{token}");
        }
    }

    #[test]
    fn a_search_needs_every_word_and_reads_none_as_a_pattern() {
        let finds = |words| Search::read(words).unwrap().finds(|| "PodMonitor/shop/web".into());
        assert!(finds("") && finds(" WEB  podmon ") && !finds("web bank") && !finds(".*"));
        assert!(Search::read(&"a".repeat(201)).is_err());
    }
}
