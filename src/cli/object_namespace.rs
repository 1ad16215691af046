//! `-n` names a cluster's namespace. For a list of objects, people also write it for the namespace of the objects.

use tonic::{Code, Response, Status};

use crate::ops::Error;

pub struct Namespaces {
    pub of_cluster: String,
    pub of_objects: String,
}

/// Asks again, with the cluster's namespace as that of the objects, if the caller may have meant that.
pub async fn list<T>(
    of_cluster: String,
    of_objects: Option<String>,
    mut ask: impl AsyncFnMut(Namespaces) -> Result<Response<T>, Status>,
) -> Result<T, Status> {
    let is_ambiguous = of_objects.is_none() && !of_cluster.is_empty();
    let as_given = Namespaces { of_cluster: of_cluster.clone(), of_objects: of_objects.unwrap_or_default() };
    let refusal = match ask(as_given).await {
        Err(refusal) if is_ambiguous => refusal,
        reply => return reply.map(Response::into_inner),
    };
    let is_denied = refusal.code() == Code::PermissionDenied;
    if !is_denied && !refusal.message().starts_with(Error::OTHER_NAMESPACE) {
        return Err(refusal);
    }
    let reply = ask(Namespaces { of_cluster: String::new(), of_objects: of_cluster }).await?;
    if is_denied {
        eprintln!("note: these are the objects in that namespace, as a cluster in the server's first one sees them");
    }
    Ok(reply.into_inner())
}
