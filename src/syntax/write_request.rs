//! A request of Prometheus's remote write 1.0, read only as far as needed to tell whose series it holds.
//!
//! The store decodes the same bytes again. So whatever two protobuf decoders could read differently is refused: a tag
//! past 32 bits, an overflowing number, a group, and a known field of another type.

#[cfg(test)]
mod properties;

/// The label that says which cluster a series comes from.
pub const CLUSTER_LABEL: &str = "cluster";

const REQUEST_SERIES: u32 = 1;
const SERIES_LABEL: u32 = 1;
const SERIES_SAMPLE: u32 = 2;
const SERIES_EXEMPLAR: u32 = 3;
const SERIES_HISTOGRAM: u32 = 4;
const LABEL_NAME: u32 = 1;
const LABEL_VALUE: u32 = 2;
const SAMPLE_TIME: u32 = 2;
const HISTOGRAM_TIME: u32 = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Contents {
    /// A native histogram counts as one.
    pub samples: u64,
    /// The later of its first and its last sample's times, in Unix milliseconds. No other sample is decoded.
    pub newest: Option<i64>,
    /// At most how many structs a decoder makes of it. Two bytes can be one, so its size doesn't tell.
    pub elements: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Malformed,
    NoCluster,
    SeveralClusters,
    OtherCluster,
}

/// Passes a request in which every series has exactly one label `cluster`, with this value. It allocates nothing.
pub fn check(request: &[u8], cluster: &str) -> Result<Contents, Flaw> {
    let mut tally = Tally::default();
    let mut fields = Fields(request);
    while let Some((number, value)) = fields.next()? {
        tally.elements += 1;
        if number == REQUEST_SERIES {
            check_series(value.bytes()?, cluster.as_bytes(), &mut tally)?;
        }
    }
    let newest = [tally.first, tally.last].into_iter().flatten().filter_map(Sample::time).max();
    Ok(Contents { samples: tally.samples, newest, elements: tally.elements })
}

fn check_series<'a>(series: &'a [u8], cluster: &[u8], tally: &mut Tally<'a>) -> Result<(), Flaw> {
    let mut own = None;
    let mut fields = Fields(series);
    while let Some((number, value)) = fields.next()? {
        tally.elements += 1;
        match number {
            SERIES_LABEL => {
                let (name, value) = label(value.bytes()?)?;
                if name == CLUSTER_LABEL.as_bytes() && own.replace(value).is_some() {
                    return Err(Flaw::SeveralClusters);
                }
            }
            SERIES_SAMPLE => tally.add(Sample { bytes: value.bytes()?, time_field: SAMPLE_TIME }),
            // These two have lists inside.
            SERIES_EXEMPLAR => tally.elements += value.bytes()?.len() / 2,
            SERIES_HISTOGRAM => {
                let bytes = value.bytes()?;
                tally.elements += bytes.len() / 2;
                tally.add(Sample { bytes, time_field: HISTOGRAM_TIME });
            }
            _ => {}
        }
    }
    match own {
        Some(own) if own == cluster => Ok(()),
        Some(_) => Err(Flaw::OtherCluster),
        None => Err(Flaw::NoCluster),
    }
}

/// Its name and value. Of a field that is repeated, the last one counts.
#[inline(always)]
fn label(label: &[u8]) -> Result<(&[u8], &[u8]), Flaw> {
    let (mut name, mut text): (&[u8], &[u8]) = (&[], &[]);
    let mut fields = Fields(label);
    while let Some((number, value)) = fields.next()? {
        match number {
            LABEL_NAME => name = value.bytes()?,
            LABEL_VALUE => text = value.bytes()?,
            _ => {}
        }
    }
    Ok((name, text))
}

#[derive(Default)]
struct Tally<'a> {
    elements: usize,
    samples: u64,
    first: Option<Sample<'a>>,
    last: Option<Sample<'a>>,
}

#[derive(Clone, Copy)]
struct Sample<'a> {
    bytes: &'a [u8],
    time_field: u32,
}

impl<'a> Tally<'a> {
    fn add(&mut self, sample: Sample<'a>) {
        self.samples += 1;
        self.first.get_or_insert(sample);
        self.last = Some(sample);
    }
}

impl Sample<'_> {
    fn time(self) -> Option<i64> {
        let (mut fields, mut time) = (Fields(self.bytes), None);
        while let Some(field) = fields.next().ok()? {
            if let (number, Value::Number(value)) = field
                && number == self.time_field
            {
                time = Some(value.cast_signed());
            }
        }
        time
    }
}

/// What is left of a message. The release build favours size, so the few steps of the inner loop are inlined by hand.
struct Fields<'a>(&'a [u8]);

enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    Fixed,
}

impl<'a> Value<'a> {
    #[inline(always)]
    fn bytes(self) -> Result<&'a [u8], Flaw> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(Flaw::Malformed) }
    }
}

impl<'a> Fields<'a> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<(u32, Value<'a>)>, Flaw> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = u32::try_from(self.varint()?).map_err(|_| Flaw::Malformed)?;
        let value = match tag & 7 {
            _ if tag >> 3 == 0 => return Err(Flaw::Malformed),
            0 => Value::Number(self.varint()?),
            1 => self.take(8).map(|_| Value::Fixed)?,
            2 => {
                let length = self.varint()?;
                Value::Bytes(self.take(length)?)
            }
            5 => self.take(4).map(|_| Value::Fixed)?,
            _ => return Err(Flaw::Malformed),
        };
        Ok(Some((tag >> 3, value)))
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<&'a [u8], Flaw> {
        let length = usize::try_from(length).map_err(|_| Flaw::Malformed)?;
        self.0.split_off(..length).ok_or(Flaw::Malformed)
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Flaw> {
        match *self.0 {
            [byte @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                Ok(byte.into())
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u64, Flaw> {
        let mut value = 0;
        for (index, &byte) in self.0.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            // The tenth byte has room for one bit.
            if byte < 0x80 && (index < 9 || byte <= 1) {
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
        }
        Err(Flaw::Malformed)
    }
}
