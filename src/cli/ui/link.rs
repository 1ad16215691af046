//! The CLI's connection, for a command that outlasts tokens and the server's pods.

use std::error::Error;
use std::sync::Arc;

use prost_reflect::{DynamicMessage, MethodDescriptor};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tonic::body::Body;
use tonic::{Code, Request, Status, Streaming};
use tower::ServiceExt;

use crate::api::gateway::{self, Backend};
use crate::cli::connection::{Connection, Target};
use crate::cli::output;

pub struct Link {
    target: Target,
    /// None after it has failed.
    current: Mutex<Option<Arc<Connection>>>,
}

impl Link {
    pub fn new(target: Target, connection: Connection) -> Self {
        Self { target: target.fixed_to(&connection), current: Mutex::new(Some(Arc::new(connection))) }
    }

    async fn connection(&self) -> Result<Arc<Connection>, Status> {
        let mut current = self.current.lock().await;
        if let Some(connection) = &*current {
            return Ok(Arc::clone(connection));
        }
        // The compiler can't show tonic's future for connecting to be Send, so it stays on one thread.
        let target = self.target.clone();
        let opened = spawn_blocking(move || Handle::current().block_on(target.open())).await;
        let opened = opened.unwrap_or_else(|error| Err(error.into()));
        let opened = opened.map_err(|error| Status::unavailable(output::error(&error)))?;
        Ok(Arc::clone(current.insert(Arc::new(opened))))
    }

    async fn attempt(
        &self,
        rpc: &MethodDescriptor,
        message: DynamicMessage,
    ) -> Result<Streaming<DynamicMessage>, Status> {
        let connection = self.connection().await?;
        let service = connection.service().map_response(|reply| reply.map(Body::new));
        let status = match gateway::call(service, rpc, Request::new(message)).await {
            Ok(replies) => return Ok(replies),
            Err(status) => status,
        };
        let is_broken = status.source().is_some();
        if is_broken || status.code() == Code::Unauthenticated {
            self.current.lock().await.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        if is_broken {
            return Err(Status::unavailable(format!("`narthex ui` has lost the server: {}", status.message())));
        }
        Err(status)
    }
}

impl Backend for Link {
    async fn call(
        &self,
        rpc: &MethodDescriptor,
        request: Request<DynamicMessage>,
    ) -> Result<Streaming<DynamicMessage>, Status> {
        let message = request.into_inner();
        // Only a call that was turned away is sure to have had no effect.
        let outcome = match self.attempt(rpc, message.clone()).await {
            Err(status) if status.code() == Code::Unauthenticated => self.attempt(rpc, message).await,
            outcome => outcome,
        };
        // To the page, that code would mean that its own key is wrong.
        outcome.map_err(|status| match status.code() {
            Code::Unauthenticated => Status::unavailable(format!("the server refuses the CLI: {}", status.message())),
            _ => status,
        })
    }
}
