//! Remote writes like those of a Kubernetes cluster: twelve labels a series, and one sample each.

use bytes::Bytes;
use prost::Message;

/// Prometheus's default for one request.
pub const SERIES: u32 = 2000;
const SERIES_OF_A_POD: u32 = 100;

#[derive(Message)]
struct Request {
    #[prost(message, repeated, tag = "1")]
    series: Vec<Series>,
}

#[derive(Message)]
struct Series {
    #[prost(message, repeated, tag = "1")]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = "1")]
    value: f64,
    #[prost(int64, tag = "2")]
    millis: i64,
}

pub fn compressed(member: u32, batch: u32, seconds: u64) -> Result<Bytes, snap::Error> {
    let series = (batch * SERIES..(batch + 1) * SERIES).map(|number| series(member, number, seconds)).collect();
    Ok(snap::raw::Encoder::new().compress_vec(&Request { series }.encode_to_vec())?.into())
}

fn series(member: u32, number: u32, seconds: u64) -> Series {
    let (pod, own) = (number / SERIES_OF_A_POD, number % SERIES_OF_A_POD);
    let app = format!("shop-{}", pod / 4);
    let labels = [
        ("__name__", format!("http_server_request_duration_{}_seconds_bucket", own / 10)),
        ("cluster", format!("m{member}")),
        ("code", "200".into()),
        ("container", "server".into()),
        ("endpoint", "metrics".into()),
        ("instance", format!("10.{}.{}.{}:8080", member % 256, pod / 256, pod % 256)),
        ("job", app.clone()),
        ("le", format!("0.{}", own % 10)),
        ("namespace", format!("team-{}", pod / 40)),
        ("pod", format!("{app}-{:08x}", (pod + (member << 16)).wrapping_mul(0x9e37_79b9))),
        ("prometheus", "monitoring/main".into()),
        ("service", app),
    ];
    let sample =
        Sample { value: (seconds % 100_000 * u64::from(number % 977)) as f64, millis: seconds.cast_signed() * 1000 };
    Series { labels: labels.map(|(name, value)| Label { name: name.into(), value }).into(), samples: vec![sample] }
}
