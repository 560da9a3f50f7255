//! Gathers a call's arguments from the body, the query string, the path and the headers.
//!
//! Values from outside the body stay text. The pipeline decodes text wherever the schema wants another type.

use std::collections::BTreeMap;

use axum::{RequestPartsExt, extract::RawPathParams, http::request::Parts};
use graphban_contract::{ApiError, ErrorCode};
use graphban_kernel::{Arguments, Declared, Error, Result};
use percent_encoding::percent_decode_str;
use serde_json::Value;

pub(crate) const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";
const IDEMPOTENCY_ARGUMENT: &str = "idempotency_key";

pub(super) async fn gather(operation: &Declared, parts: &mut Parts, body: Vec<u8>) -> Result<Arguments> {
    let schemas = &operation.input_schema["properties"];
    let mut arguments = from_body(&body)?;

    for (name, texts) in query(parts.uri.query().unwrap_or_default())? {
        let value = from_query(&name, texts, &schemas[&name])?;
        merge(&mut arguments, &name, value, "the query string")?;
    }

    let path = parts.extract::<RawPathParams>().await.map_err(|_| not_utf8("the path"))?;
    for (name, text) in &path {
        merge(&mut arguments, name, text.into(), "the path")?;
    }

    if let Some(key) = parts.headers.get(IDEMPOTENCY_HEADER).filter(|_| schemas.get(IDEMPOTENCY_ARGUMENT).is_some()) {
        let source = "the Idempotency-Key header";
        let key = str::from_utf8(key.as_bytes()).map_err(|_| not_utf8(source))?;
        merge(&mut arguments, IDEMPOTENCY_ARGUMENT, key.into(), source)?;
    }
    Ok(arguments)
}

fn from_body(body: &[u8]) -> Result<Arguments> {
    const HINT: &str = r#"send the arguments as one JSON object, such as {"name": "value"}"#;
    if body.trim_ascii().is_empty() {
        return Ok(Arguments::new());
    }
    match serde_json::from_slice(body) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Arguments::new()),
        Ok(_) => Err(malformed("the body is not a JSON object".into(), HINT)),
        Err(error) => Err(malformed(format!("the body can't be read as JSON: {error}"), HINT)),
    }
}

/// Every value of each key.
fn query(encoded: &str) -> Result<BTreeMap<String, Vec<String>>> {
    // `form_urlencoded` would replace such bytes without a word.
    percent_decode_str(encoded).decode_utf8().map_err(|_| not_utf8("the query string"))?;
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (name, text) in form_urlencoded::parse(encoded.as_bytes()).into_owned() {
        values.entry(name).or_default().push(text);
    }
    Ok(values)
}

fn from_query(name: &str, texts: Vec<String>, schema: &Value) -> Result<Value> {
    match (schema["type"] == "array", texts.as_slice()) {
        (true, [only]) if only.is_empty() => Ok(Value::Array(Vec::new())),
        (true, [only]) => Ok(serde_json::from_str(only).map_or_else(|_| texts.into(), Value::Array)),
        (true, _) => Ok(texts.into()),
        (false, [first, rest @ ..]) if rest.iter().all(|text| text == first) => Ok(first.as_str().into()),
        (false, _) => Err(given_twice(name, "the query string")),
    }
}

/// No source wins over another: a request that names two items is a mistake, and acting on either could be wrong.
fn merge(arguments: &mut Arguments, name: &str, value: Value, source: &str) -> Result<()> {
    match arguments.get(name) {
        None | Some(Value::Null) => drop(arguments.insert(name.to_owned(), value)),
        Some(earlier) if agree(earlier, &value) => {}
        Some(_) => return Err(given_twice(name, source)),
    }
    Ok(())
}

fn agree(earlier: &Value, later: &Value) -> bool {
    match (earlier, later) {
        // Ids and words are matched without case.
        (Value::String(earlier), Value::String(later)) => earlier.eq_ignore_ascii_case(later),
        (_, Value::String(later)) => serde_json::from_str::<Value>(later).is_ok_and(|later| later == *earlier),
        _ => earlier == later,
    }
}

fn given_twice(name: &str, source: &str) -> Error {
    Error::validation(&format!("{name:.60}"), format_args!("has a second, different value in {source}"), "give it once")
}

fn not_utf8(source: &str) -> Error {
    malformed(format!("{source} is not UTF-8"), "encode text as UTF-8")
}

fn malformed(message: String, hint: &str) -> Error {
    ApiError::new(ErrorCode::Validation, message, hint).into()
}
