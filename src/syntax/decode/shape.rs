//! Asks a type which fields it has at some depth, by leading its deserializer there.

use std::cell::Cell;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

/// One step down: a key, or None for an item of a list.
pub type Step = Option<String>;

/// Empty where there is no struct.
pub fn fields_at<'de, T: Deserialize<'de>>(path: &[Step]) -> &'static [&'static str] {
    let found = Cell::new(&[][..]);
    let _ = T::deserialize(Guide { path, found: &found });
    found.get()
}

struct Guide<'a> {
    path: &'a [Step],
    found: &'a Cell<&'static [&'static str]>,
}

impl<'de> Deserializer<'de> for Guide<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (step, path) = self.path.split_first().ok_or_else(|| Error::custom("arrived"))?;
        let next = Self { path, ..self };
        match step {
            Some(key) => visitor.visit_map(MapDeserializer::new([(key.as_str(), next)].into_iter())),
            None => visitor.visit_seq(SeqDeserializer::new([next].into_iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.path.is_empty() {
            self.found.set(fields);
        }
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Guide<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
