//! Calls a second and latency of a running server, and the node gate's cost. `scripts/bench` runs this.
//!
//!     cargo bench --bench api -- GRPC_ADDRESS NAMESPACE

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use narthex::NodeGate;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::Channel;
use tonic_prost::ProstCodec;

const CALLERS: usize = 16;
const DURATION: Duration = Duration::from_secs(5);
const GATE_CALLS: u32 = 10_000_000;

type Failure = Box<dyn Error + Send + Sync>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let [address, namespace] = &arguments[..] else {
        println!("skipped: it needs a server. Run scripts/bench");
        return Ok(());
    };
    let channel = Channel::from_shared(format!("http://{address}"))?.connect().await?;
    for (name, path) in [
        ("gRPC health", "/grpc.health.v1.Health/Check"),
        ("GetClusterStatus", "/narthex.v1.Monitoring/GetClusterStatus"),
    ] {
        let callers = futures::future::try_join_all((0..CALLERS).map(|_| call_repeatedly(channel.clone(), path)));
        let mut latencies = callers.await?.concat();
        latencies.sort();
        println!("{name}, calls a second\t{}", latencies.len() as f64 / DURATION.as_secs_f64());
        println!("{name}, p99, ms\t{}", latencies[latencies.len() * 99 / 100].as_secs_f64() * 1000.0);
    }

    // A cluster that doesn't exist, so that the first refusal shows that the watch has synced.
    let gate = NodeGate::watch(kube::Client::try_default().await?, namespace, "absent");
    while gate.should_disable_node().is_ok() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let started = Instant::now();
    let allocations = allocation_counter::measure(|| {
        for _ in 0..GATE_CALLS {
            let _ = black_box(black_box(&gate).should_disable_node());
        }
    });
    println!("Node gate, ns a call\t{}", started.elapsed().as_secs_f64() * 1e9 / f64::from(GATE_CALLS));
    println!("Node gate, allocations in ten million calls\t{}", allocations.count_total);
    Ok(())
}

/// Both methods take an empty request, and a reply read as `()` has its fields skipped.
async fn call_repeatedly(channel: Channel, path: &'static str) -> Result<Vec<Duration>, Failure> {
    let (mut client, mut latencies, end) = (Grpc::new(channel), Vec::new(), Instant::now() + DURATION);
    while Instant::now() < end {
        let started = Instant::now();
        client.ready().await?;
        client.unary(tonic::Request::new(()), PathAndQuery::from_static(path), ProstCodec::<(), ()>::default()).await?;
        latencies.push(started.elapsed());
    }
    Ok(latencies)
}
