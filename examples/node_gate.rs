//! Asks the node gate as a gateway would on each agent's sync, and prints every change of answer.
//!
//!     cargo run --example node_gate -- NAMESPACE [CLUSTER]

use std::time::Duration;

use narthex::NodeGate;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let namespace = arguments.next().ok_or("usage: node_gate NAMESPACE [CLUSTER]")?;
    let cluster = arguments.next().unwrap_or_else(|| "main".into());
    let gate = NodeGate::watch(kube::Client::try_default().await?, &namespace, &cluster);
    let mut last = None;
    loop {
        let answer = gate.should_disable_node();
        if last.replace(answer) != Some(answer) {
            match answer.map_err(tonic::Status::from) {
                Ok(()) => println!("allowed"),
                Err(status) => println!("refused with {:?}: {}", status.code(), status.message()),
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
