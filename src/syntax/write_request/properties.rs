//! Holds the check to prost, a real protobuf decoder, on seeded requests.

use prost::Message;

use super::*;
use crate::syntax::testing::{Rng, cases};

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    series: Vec<Series>,
}

#[derive(Message)]
struct Series {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    samples: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "3")]
    exemplars: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "4")]
    histograms: Vec<Vec<u8>>,
}

/// Go takes any bytes for a string.
#[derive(Message)]
struct Label {
    #[prost(bytes = "vec", tag = "1")]
    name: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

const NAMES: [&str; 6] = ["cluster", "cluster\0", "Cluster", "clusters", "job", ""];
const VALUES: [&str; 6] = ["east", "west", "", "eas", "east ", "cluster"];

/// The number of samples, or the first flaw.
fn by_prost(request: &[u8]) -> Result<u64, Flaw> {
    let judge = |series: &Series| {
        let clusters = series.labels.iter().filter(|label| label.name == b"cluster");
        match Vec::from_iter(clusters.map(|label| &label.value[..]))[..] {
            [b"east"] => Ok((series.samples.len() + series.histograms.len()) as u64),
            [_] => Err(Flaw::OtherCluster),
            [] => Err(Flaw::NoCluster),
            _ => Err(Flaw::SeveralClusters),
        }
    };
    Request::decode(request).map_err(|_| Flaw::Malformed)?.series.iter().map(judge).sum()
}

fn by_us(request: &[u8]) -> Result<u64, Flaw> {
    check(request, "east").map(|contents| contents.samples)
}

/// `padding` more bytes than it needs, which protobuf allows.
fn varint(value: u64, padding: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::encode_varint(value, &mut bytes);
    for _ in 0..padding {
        *bytes.last_mut().unwrap() |= 0x80;
        bytes.push(0);
    }
    bytes
}

fn field(number: u64, content: &[u8]) -> Vec<u8> {
    [&varint(number << 3 | 2, 0), &varint(content.len() as u64, 0), content].concat()
}

fn plain_label(name: &str, value: &str) -> Vec<u8> {
    field(1, &[field(1, name.as_bytes()), field(2, value.as_bytes())].concat())
}

fn sample(millis: u64) -> Vec<u8> {
    field(2, &[&[0x09][..], &1f64.to_le_bytes(), &[0x10], &varint(millis, 0)].concat())
}

struct Writer(Rng);

impl Writer {
    fn field(&mut self, number: u64, content: &[u8]) -> Vec<u8> {
        let [tag, length] = [(); 2].map(|()| self.0.pick(&[0, 0, 0, 0, 1, 4]));
        [&varint(number << 3 | 2, tag), &varint(content.len() as u64, length), content].concat()
    }

    /// Its content looks like a label or a series of another cluster.
    fn unknown(&mut self) -> Vec<u8> {
        let number = self.0.pick(&[5, 6, 17, 33, 1 << 28]);
        let decoy = self.0.pick(&[plain_label("cluster", "west"), field(1, &plain_label("cluster", "west"))]);
        match self.0.pick(&[0, 1, 2, 5]) {
            0 => [varint(number << 3, 0), varint(u64::MAX >> self.0.below(64), 0)].concat(),
            1 => [&varint(number << 3 | 1, 0), &decoy[..8]].concat(),
            2 => self.field(number, &decoy),
            _ => [&varint(number << 3 | 5, 0), &decoy[..4]].concat(),
        }
    }

    /// In any order, among unknown fields.
    fn message(&mut self, mut fields: Vec<Vec<u8>>) -> Vec<u8> {
        while self.0.one_in(4) {
            fields.push(self.unknown());
        }
        (0..fields.len()).rev().flat_map(|last| fields.swap_remove(self.0.below(last + 1))).collect()
    }

    fn label(&mut self, name: &str, value: &str) -> Vec<u8> {
        let mut fields = vec![self.field(1, name.as_bytes()), self.field(2, value.as_bytes())];
        while self.0.one_in(8) {
            let (number, text) = if self.0.one_in(2) { (1, self.0.pick(&NAMES)) } else { (2, self.0.pick(&VALUES)) };
            fields.push(self.field(number, text.as_bytes()));
        }
        let label = self.message(fields);
        self.field(1, &label)
    }

    fn series(&mut self) -> Vec<u8> {
        let mut fields = vec![self.label("cluster", "east"), self.label("job", "west"), sample(7)];
        while self.0.one_in(2) {
            let (name, value) = (self.0.pick(&NAMES), self.0.pick(&VALUES));
            let choices =
                [self.label(name, value), sample(9), field(4, &[0x78, 5]), field(3, &plain_label("cluster", "west"))];
            fields.push(self.0.pick(&choices));
        }
        let series = self.message(fields);
        self.field(1, &series)
    }

    fn request(&mut self) -> Vec<u8> {
        let series = (0..=self.0.below(3)).map(|_| self.series()).collect();
        self.message(series)
    }

    fn damage(&mut self, request: &mut Vec<u8>) {
        let at = self.0.below(request.len());
        match self.0.below(5) {
            0 => request.insert(at, self.0.pick(&[0x80, 0xff, 0x0a, 0x0b, 0x0c, 0])),
            1 => request.truncate(at + 1),
            2 => request[at] = request[at].wrapping_add(self.0.pick(&[1, 255])),
            _ => request[at] ^= 1 << self.0.below(8),
        }
    }
}

#[test]
fn it_agrees_with_prost_on_repeated_reordered_and_unknown_fields() {
    let (mut writer, mut verdicts) = (Writer(Rng::seeded()), Vec::new());
    for _ in 0..cases() * 5 {
        let request = writer.request();
        assert_eq!(by_us(&request), by_prost(&request), "{request:02x?}");
        verdicts.push(by_us(&request).err());
    }
    for verdict in [None, Some(Flaw::NoCluster), Some(Flaw::SeveralClusters), Some(Flaw::OtherCluster)] {
        assert!(verdicts.contains(&verdict), "no request gave {verdict:?}");
    }
}

#[test]
fn a_damaged_request_passes_only_if_prost_reads_it_as_the_same_clusters() {
    let (mut writer, mut passed) = (Writer(Rng::seeded()), 0);
    for _ in 0..cases() * 10 {
        let mut request = writer.request();
        (0..=writer.0.below(3)).for_each(|_| writer.damage(&mut request));
        if let Ok(samples) = by_us(&request) {
            assert_eq!(by_prost(&request), Ok(samples), "{request:02x?}");
            passed += 1;
        }
    }
    assert!(passed > cases() / 10, "{passed}");
}

#[test]
fn what_go_would_read_as_another_series_is_refused() {
    let west = plain_label("cluster", "west");
    let content = [&varint(west.len() as u64, 0)[..], &west].concat();
    // Go cuts a field's number to 32 bits, and drops the bits of a number that lie past 64.
    let wrapped = varint(((1 << 32) + 1) << 3 | 2, 0);
    let overflowing = [&[0x8a][..], &[0x80; 8], &[0x02]].concat();
    for tag in [wrapped, overflowing, vec![0x0b], vec![0x2b], vec![0x08], vec![0x02]] {
        assert_eq!(by_us(&[&tag[..], &content].concat()), Err(Flaw::Malformed), "{tag:02x?}");
    }
}

#[test]
fn it_reads_the_time_of_two_samples_and_allocates_nothing() {
    let series = |millis| field(1, &[plain_label("a", "b"), plain_label("cluster", "east"), sample(millis)].concat());
    let request = [series(1_700_000_000_000), series(u64::MAX >> 1), series(5)].concat();
    let allocations = allocation_counter::measure(|| {
        assert_eq!(check(&request, "east"), Ok(Contents { samples: 3, newest: Some(1_700_000_000_000), elements: 12 }));
    });
    assert_eq!(allocations.count_total, 0);
    assert_eq!(check(&[], "east"), Ok(Contents::default()));
}

#[test]
fn empty_elements_are_counted_wherever_they_hide() {
    let empty = [0x0a, 0].repeat(1000);
    for hidden in [empty.clone(), field(3, &empty), field(4, &empty)] {
        let request = field(1, &[plain_label("cluster", "east"), hidden].concat());
        assert!(check(&request, "east").unwrap().elements > 1000);
    }
}
