//! Authenticates each message exactly once.
//!
//! A tool call is authenticated inside its own transaction, so a check ahead of rmcp would double the work of every
//! call. Instead, whatever reaches the kernel leaves its verdict here. Any other message, which can neither read nor
//! change anything, is authenticated before rmcp's reply is let out.

use std::sync::OnceLock;

use graphban_contract::ApiError;
use graphban_kernel::{Arguments, Caller, Declared, Kernel, Request};
use serde_json::Value;

/// One HTTP request, shared by the endpoint and the task in which rmcp runs the handler.
pub(super) struct Exchange {
    pub request: Request,
    /// An error here replaces the JSON-RPC reply with an HTTP one.
    verdict: OnceLock<Result<(), ApiError>>,
}

impl Exchange {
    pub fn new(request: Request) -> Self {
        Self { request, verdict: OnceLock::new() }
    }

    pub async fn call(&self, kernel: &Kernel, tool: &Declared, arguments: Arguments) -> Result<Value, ApiError> {
        let outcome = kernel.call(&self.request, tool, arguments).await;
        self.verdict.get_or_init(|| match &outcome {
            Err(error) if error.is_unauthenticated() => Err(error.clone()),
            _ => Ok(()),
        });
        outcome
    }

    pub async fn identify(&self, kernel: &Kernel) -> Result<Caller, ApiError> {
        let outcome = kernel.identify(&self.request).await;
        self.verdict.get_or_init(|| outcome.as_ref().map(drop).map_err(Clone::clone));
        outcome
    }

    pub async fn require_credential(&self, kernel: &Kernel) -> Result<(), ApiError> {
        match self.verdict.get() {
            Some(verdict) => verdict.clone(),
            None => self.identify(kernel).await.map(drop),
        }
    }
}
