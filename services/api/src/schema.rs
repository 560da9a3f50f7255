//! Reads the schemas that the registry holds.

use serde_json::Value;

pub(crate) struct Property<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

/// An object's properties, in the order declared. Any other schema has none.
pub(crate) fn properties(object: &Value) -> impl Iterator<Item = Property<'_>> {
    object["properties"].as_object().into_iter().flatten().map(|(name, schema)| Property {
        name,
        schema,
        is_required: entries(&object["required"]).any(|required| required == name),
    })
}

/// The entries of a keyword that holds a list, or none if it is absent.
pub(crate) fn entries(keyword: &Value) -> impl Iterator<Item = &Value> {
    keyword.as_array().into_iter().flatten()
}

/// An object's schema, less the properties that `is_dropped` picks by name.
pub(crate) fn without(object: &Value, is_dropped: impl Fn(&str) -> bool) -> Value {
    let mut object = object.clone();
    if let Some(Value::Object(properties)) = object.get_mut("properties") {
        properties.retain(|name, _| !is_dropped(name));
    }
    if let Some(Value::Array(required)) = object.get_mut("required") {
        required.retain(|name| !name.as_str().is_some_and(&is_dropped));
    }
    object
}
