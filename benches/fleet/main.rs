//! Simulated members that write to a running intake, and a store that discards. `scripts/bench` runs this.

mod requests;

use std::convert::Infallible;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use clap::Parser;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tokio_rustls::TlsConnector;

type Failure = Box<dyn Error + Send + Sync>;

const SYNC_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Parser)]
struct Args {
    #[command(subcommand)]
    role: Option<Role>,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Answer every request with 204
    Store { address: String },
    /// Write as the members m0, m1 and so on, whose keys are m0.key, and print the samples that were accepted
    Members(Members),
}

#[derive(clap::Args)]
struct Members {
    address: String,
    ca: PathBuf,
    count: u32,
    /// How many requests of distinct series each member has
    #[arg(long, default_value_t = 1)]
    batches: u32,
    /// Each round has one sample of every series
    #[arg(long)]
    rounds: u32,
    /// The first round's time, in Unix seconds. Each next is 30 s later. Without it, a request is sent many times
    #[arg(long)]
    from: Option<u64>,
    /// The seconds from round to round. With it the members also sync
    #[arg(long)]
    every: Option<u64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    match Args::parse().role {
        None => println!("skipped: it needs an intake. Run scripts/bench"),
        Some(Role::Store { address }) => discard(TcpListener::bind(address).await?).await?,
        Some(Role::Members(members)) => {
            let mut roots = RootCertStore::empty();
            roots.add(CertificateDer::from_pem_file(&members.ca)?)?;
            #[expect(deprecated, reason = "ring is the one provider that is built")]
            let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
            let (members, tls) = (Arc::new(members), TlsConnector::from(Arc::new(config)));
            let member = |number| Member::new(Arc::clone(&members), tls.clone(), number);
            let members = (0..members.count).map(member).collect::<Result<Vec<_>, _>>()?;
            let run = async |member: Member| tokio::spawn(member.run()).await?;
            let samples = futures::future::try_join_all(members.into_iter().map(run)).await?;
            println!("{}", samples.into_iter().sum::<u64>());
        }
    }
    Ok(())
}

async fn discard(listener: TcpListener) -> Result<(), Failure> {
    let service = hyper::service::service_fn(async |request: Request<Incoming>| {
        let mut body = request.into_body();
        while body.frame().await.is_some_and(|frame| frame.is_ok()) {}
        let mut reply = Response::new(Empty::<Bytes>::new());
        *reply.status_mut() = StatusCode::NO_CONTENT;
        Ok::<_, Infallible>(reply)
    });
    loop {
        let stream = TokioIo::new(listener.accept().await?.0);
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
    }
}

struct Member {
    all: Arc<Members>,
    tls: TlsConnector,
    number: u32,
    /// The request that is sent many times. Made while others connect, it would delay them until the intake hangs up.
    repeated: Bytes,
}

impl Member {
    fn new(all: Arc<Members>, tls: TlsConnector, number: u32) -> Result<Self, Failure> {
        // A time ahead, so that the member doesn't come to be behind.
        let ahead = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs() + 3600;
        Ok(Self { all, tls, number, repeated: requests::compressed(number, 0, ahead)? })
    }

    async fn run(self) -> Result<u64, Failure> {
        let Members { count, batches, rounds, from, every, .. } = *self.all;
        let every = Duration::from_secs(every.unwrap_or_default());
        sleep(every * self.number / count).await;
        let (started, mut connection) = (Instant::now(), self.connect().await?);
        let mut last_sync = None::<Instant>;
        for round in 0..rounds {
            sleep((every * round).saturating_sub(started.elapsed())).await;
            if !every.is_zero() && last_sync.is_none_or(|last| last.elapsed() >= SYNC_INTERVAL) {
                last_sync = Some(Instant::now());
                self.post(&mut self.connect().await?, "/v1/sync", r#"{"clusterUid": "uid"}"#.into()).await?;
            }
            for batch in 0..batches {
                let body = match from {
                    Some(first) => requests::compressed(self.number, batch, first + u64::from(round) * 30)?,
                    None => self.repeated.clone(),
                };
                self.post(&mut connection, "/api/v1/write", body).await?;
            }
        }
        Ok(u64::from(rounds) * u64::from(batches) * u64::from(requests::SERIES))
    }

    async fn connect(&self) -> Result<SendRequest<Full<Bytes>>, Failure> {
        let stream = TcpStream::connect(&self.all.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) =
            handshake(TokioIo::new(self.tls.connect("127.0.0.1".try_into()?, stream).await?)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    /// Tries again where Prometheus would.
    async fn post(&self, connection: &mut SendRequest<Full<Bytes>>, path: &str, body: Bytes) -> Result<(), Failure> {
        for _ in 0..100 {
            let request = Request::post(path).header("authorization", format!("Bearer m{}.key", self.number));
            connection.ready().await?;
            let (head, reply) = connection.send_request(request.body(Full::new(body.clone()))?).await?.into_parts();
            let reply = reply.collect().await?.to_bytes();
            match head.status.as_u16() {
                200..300 => return Ok(()),
                429 | 503 => sleep(Duration::from_millis(200)).await,
                _ => return Err(String::from_utf8_lossy(&reply).into()),
            }
        }
        Err("the intake keeps asking to try again".into())
    }
}
