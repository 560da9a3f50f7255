//! Answers the MCP methods that rmcp leaves to the server.

use std::{fmt::Display, sync::Arc};

use axum::http::request::Parts;
use graphban_contract::{Audience, Toolset};
use graphban_kernel::{Arguments, Kernel};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::reject_cursor,
    model::{
        CacheScope, CallToolRequestMethod, CallToolRequestParams, CallToolResponse, CallToolResult, ConstString,
        ContentBlock, CustomRequest, CustomResult, ErrorCode, Implementation, ListToolsResult, PaginatedRequestParams,
        ProtocolVersion, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;

use super::{exchange::Exchange, tools::Catalogue};
use crate::Build;

/// A credential's list changes only with a release.
const LIST_TTL_MS: u64 = 5 * 60 * 1000;

type Context = RequestContext<RoleServer>;

pub(super) struct Handler {
    kernel: Kernel,
    build: Build,
    catalogue: Catalogue,
}

impl Handler {
    pub fn new(kernel: Kernel, build: Build) -> Self {
        Self { catalogue: Catalogue::new(kernel.registry()), kernel, build }
    }

    async fn run(&self, name: &str, arguments: Arguments, context: &Context) -> Result<CallToolResult, ErrorData> {
        let tool = self.kernel.registry().get(name).filter(|operation| operation.audience == Audience::Tool);
        let tool = tool.ok_or_else(|| invalid(format_args!("there is no tool {name:.60}; tools/list names them")))?;
        // rmcp only signals that the client has gone. Unless the call is dropped, a parked claim takes work for nobody.
        let call = exchange(context)?.call(&self.kernel, tool, arguments);
        match context.ct.run_until_cancelled(call).await.ok_or_else(|| internal("the client disconnected"))? {
            Ok(value) => {
                let text = serde_json::to_string(&value).map_err(internal)?;
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(value);
                Ok(result)
            }
            // Text only: some clients hold any structured content to the output schema, even an error's.
            Err(error) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())])),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("graphban", self.build.version))
            .with_instructions(include_str!("instructions.txt").trim_end())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(page.as_ref())?;
        let toolset = toolset(http(&context)?.uri.query().unwrap_or_default())?;
        let caller = exchange(&context)?.identify(&self.kernel).await.map_err(internal)?;
        let tools = self.catalogue.offered_to(&caller, self.kernel.registry(), toolset);
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(&self, call: CallToolRequestParams, context: Context) -> Result<CallToolResponse, ErrorData> {
        Ok(self.run(&call.name, call.arguments.unwrap_or_default(), &context).await?.into())
    }

    /// rmcp also sends a tool call here when its `arguments` are `null` or an object in a string, as some clients' are.
    async fn on_custom_request(&self, request: CustomRequest, context: Context) -> Result<CustomResult, ErrorData> {
        if request.method != CallToolRequestMethod::VALUE {
            let message = format!("there is no method {:.60}", request.method);
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None));
        }
        let mut params = request.params.unwrap_or_default();
        let arguments: Option<Arguments> = match params.get_mut("arguments").map(Value::take).unwrap_or_default() {
            Value::String(text) => serde_json::from_str(&text),
            other => serde_json::from_value(other),
        }
        .map_err(|_| invalid("`arguments` must be a JSON object"))?;
        let name = params["name"].as_str().ok_or_else(|| invalid("`name` must be a tool's name"))?;

        let mut result = self.run(name, arguments.unwrap_or_default(), &context).await?;
        // rmcp fits only its own result types to the client's revision.
        if context.protocol_version().is_none_or(|version| version < ProtocolVersion::V_2026_07_28) {
            result.result_type = None;
        }
        serde_json::to_value(result).map(CustomResult).map_err(internal)
    }
}

fn http(context: &Context) -> Result<&Parts, ErrorData> {
    context.extensions.get().ok_or_else(|| internal("the message did not come by HTTP"))
}

fn exchange(context: &Context) -> Result<&Arc<Exchange>, ErrorData> {
    http(context)?.extensions.get().ok_or_else(|| internal("the message did not come through the endpoint"))
}

fn toolset(query: &str) -> Result<Option<Toolset>, ErrorData> {
    let named = form_urlencoded::parse(query.as_bytes()).find(|(name, value)| name == "toolset" && !value.is_empty());
    named.map(|(_, word)| word.to_ascii_lowercase().parse()).transpose().map_err(|_| {
        let known = Toolset::ALL.iter().map(Toolset::to_string).collect::<Vec<_>>().join(", ");
        invalid(format_args!("`toolset` in the server's URL must be one of {known}"))
    })
}

fn invalid(message: impl Display) -> ErrorData {
    ErrorData::invalid_params(message.to_string(), None)
}

fn internal(message: impl Display) -> ErrorData {
    ErrorData::internal_error(message.to_string(), None)
}
