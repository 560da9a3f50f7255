//! JSON Schemas in the plain form that every MCP client accepts.

use graphban_contract::{Access, Effect, limits};
use schemars::{
    Schema, SchemaGenerator,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

type Describe = fn(&mut SchemaGenerator) -> Schema;

fn generate(describe: Describe, settings: SchemaSettings, simplify: fn(&mut Schema)) -> Schema {
    let mut schema = describe(&mut settings.with(|settings| settings.inline_subschemas = true).into_generator());
    RecursiveTransform(simplify).transform(&mut schema);
    schema
}

/// The operation's description, and the schema of its arguments.
pub(crate) fn input(describe: Describe, access: Access, effect: Effect) -> (String, Value) {
    let mut schema = generate(describe, SchemaSettings::draft2020_12().for_deserialize(), |schema| {
        drop_null(schema);
        plain_numbers(schema);
        schema.remove("default");
    });
    let description = schema.remove("description").and_then(|text| text.as_str().map(|text| text.replace('\n', " ")));

    let for_pipeline = [
        ("project_id", access != Access::Public),
        ("agent_id", access != Access::Public),
        ("idempotency_key", matches!(effect, Effect::Creates | Effect::IssuesSecret(_))),
    ];
    let properties = schema.ensure_object().entry("properties").or_insert(json!({}));
    for (name, applies) in for_pipeline {
        if applies && properties.get(name).is_none() {
            properties[name] = json!({ "type": "string", "maxLength": limits::LABEL });
        }
    }
    (description.unwrap_or_default(), schema.into())
}

pub(crate) fn output(describe: Describe) -> Value {
    generate(describe, SchemaSettings::draft2020_12().for_serialize(), plain_numbers).into()
}

/// `null` means absent, so an optional argument needs only its own type.
fn drop_null(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    if let Some(Value::Array(options)) = object.shift_remove("anyOf") {
        for option in options.into_iter().filter(|option| option["type"] != "null") {
            for (key, value) in option.as_object().into_iter().flatten() {
                object.entry(key).or_insert_with(|| value.clone());
            }
        }
    }
    if let Some(Value::Array(types)) = object.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        object.insert("type".into(), only.into());
    }
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}

/// Clients reject Rust's number formats, such as `uint32`.
fn plain_numbers(schema: &mut Schema) {
    let format = schema.get("format").and_then(Value::as_str);
    if format.is_some_and(|format| format.contains("int") || format == "double" || format == "float") {
        schema.remove("format");
    }
}
