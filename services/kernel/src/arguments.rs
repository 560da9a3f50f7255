//! Takes arguments as clients really send them, and holds them to the operation's schema and limits.

use std::fmt::{self, Display};

use chrono::{DateTime, NaiveDate};
use graphban_contract::limits;
use serde_json::{Map, Value};

use crate::{Error, Result};

const FIX: &str = "correct it and call again";

/// Where a value sits in the arguments. It becomes text only for an error.
#[derive(Clone, Copy)]
enum Place<'a> {
    Root,
    Field(&'a Place<'a>, &'a str),
    Entry(&'a Place<'a>, usize),
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Root => f.write_str("arguments"),
            Place::Field(Place::Root, name) => write!(f, "{name:.60}"),
            Place::Field(parent, name) => write!(f, "{parent}.{name:.60}"),
            Place::Entry(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

impl Place<'_> {
    fn refuse<T>(self, problem: impl Display, hint: impl Into<String>) -> Result<T> {
        Err(Error::validation(&self.to_string(), problem, hint))
    }
}

/// Rewrites `arguments` into exactly what `schema` describes, or names the first that is wrong.
pub(crate) fn conform(arguments: &mut Value, schema: &Value) -> Result<()> {
    check_storable(arguments, Place::Root, 1)?;
    conform_value(arguments, schema, Place::Root)
}

fn check_storable(value: &Value, place: Place, depth: usize) -> Result<()> {
    let no_nul = |text: &str| match text.contains('\0') {
        true => place.refuse("contains a NUL character", "remove it and call again"),
        false => Ok(()),
    };
    match value {
        Value::String(text) => no_nul(text),
        Value::Array(_) | Value::Object(_) if depth > limits::JSON_DEPTH => {
            Place::Root.refuse(format_args!("are nested more than {} deep", limits::JSON_DEPTH), "flatten them")
        }
        Value::Array(entries) => (entries.iter().enumerate())
            .try_for_each(|(index, entry)| check_storable(entry, Place::Entry(&place, index), depth + 1)),
        Value::Object(fields) => fields.iter().try_for_each(|(name, field)| {
            no_nul(name)?;
            check_storable(field, Place::Field(&place, name), depth + 1)
        }),
        _ => Ok(()),
    }
}

fn conform_value(value: &mut Value, schema: &Value, place: Place) -> Result<()> {
    let wanted = schema["type"].as_str().unwrap_or("string");
    if let Some(text) = value.as_str().filter(|_| wanted != "string") {
        let decoded = match wanted {
            "boolean" => serde_json::from_str(&text.to_ascii_lowercase()),
            _ => serde_json::from_str(text),
        };
        if let Ok(decoded) = decoded {
            *value = decoded;
            check_storable(value, place, 2)?;
        }
    }
    match (wanted, value) {
        ("string", Value::String(text)) => conform_text(text, schema, place),
        ("integer", value) => conform_integer(value, schema, place),
        ("number", Value::Number(number)) => match schema["minimum"].as_f64() {
            Some(least) if number.as_f64() < Some(least) => place.refuse(format_args!("must be {least} or more"), FIX),
            _ => Ok(()),
        },
        ("boolean", Value::Bool(_)) => Ok(()),
        ("array", Value::Array(entries)) => conform_list(entries, schema, place),
        ("object", Value::Object(fields)) => conform_fields(fields, schema, place),
        ("string", _) => place.refuse("must be text", FIX),
        ("boolean", _) => place.refuse("must be true or false", FIX),
        ("array", _) => place.refuse("must be a list, such as [\"a\", \"b\"]", FIX),
        _ => place.refuse(format_args!("must be a JSON {wanted}"), FIX),
    }
}

fn conform_text(text: &mut String, schema: &Value, place: Place) -> Result<()> {
    if let Some(allowed) = schema["enum"].as_array() {
        let allowed = || allowed.iter().filter_map(Value::as_str);
        let given = text.trim().replace('-', "_");
        let Some(word) = allowed().find(|word| word.replace('-', "_").eq_ignore_ascii_case(&given)) else {
            return place.refuse(format_args!("must be one of {}", allowed().collect::<Vec<_>>().join(", ")), FIX);
        };
        word.clone_into(text);
    }
    if schema["format"] == "date-time" {
        if let Ok(date) = NaiveDate::parse_from_str(text, "%Y-%m-%d") {
            *text = format!("{date}T00:00:00Z");
        }
        if DateTime::parse_from_rfc3339(text).is_err() {
            return place.refuse("must be a date or a time, such as 2027-01-31 or 2027-01-31T09:00:00Z", FIX);
        }
    }
    let length = text.chars().count() as u64;
    match (schema["minLength"].as_u64(), schema["maxLength"].as_u64()) {
        (Some(1), _) if text.trim().is_empty() => place.refuse("must not be blank", FIX),
        (Some(least), _) if length < least => place.refuse(format_args!("needs at least {least} characters"), FIX),
        (_, Some(most)) if length > most => {
            place.refuse(format_args!("has {length} characters, and the limit is {most}"), "shorten it and call again")
        }
        _ => Ok(()),
    }
}

fn conform_integer(value: &mut Value, schema: &Value, place: Place) -> Result<()> {
    let (least, most) = (schema["minimum"].as_i64(), schema["maximum"].as_i64());
    // Counts and offsets state no maximum of their own, but are 32 bits wide.
    let most = most.or(least.map(|_| u32::MAX.into()));
    // Some clients write every number with a fraction.
    let whole = value.as_i64().or(value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64));
    match whole.filter(|&number| least.is_none_or(|least| number >= least) && most.is_none_or(|most| number <= most)) {
        Some(number) => {
            *value = number.into();
            Ok(())
        }
        None => match (least, most) {
            (Some(least), Some(most)) => {
                place.refuse(format_args!("must be a whole number from {least} to {most}"), FIX)
            }
            _ => place.refuse("must be a whole number", FIX),
        },
    }
}

fn conform_list(entries: &mut [Value], schema: &Value, place: Place) -> Result<()> {
    let count = entries.len() as u64;
    if let Some(most) = schema["maxItems"].as_u64().filter(|&most| count > most) {
        return place.refuse(format_args!("has {count} entries, and the limit is {most}"), "send fewer");
    }
    if schema["minItems"].as_u64().is_some_and(|least| count < least) {
        return place.refuse("must not be empty", FIX);
    }
    (entries.iter_mut().enumerate())
        .try_for_each(|(index, entry)| conform_value(entry, &schema["items"], Place::Entry(&place, index)))
}

fn conform_fields(fields: &mut Map<String, Value>, schema: &Value, place: Place) -> Result<()> {
    // With no properties, it is a map whose keys are the caller's own.
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    fields.retain(|name, value| !value.is_null() && !name.starts_with('_'));
    for (name, value) in fields.iter_mut() {
        match properties.get(name) {
            Some(property) => conform_value(value, property, Place::Field(&place, name))?,
            None => return Place::Field(&place, name).refuse("is not an argument here", nearest(name, properties)),
        }
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !fields.contains_key(*name)) {
        Some(name) => Place::Field(&place, name).refuse("is required", "add it and call again"),
        None => Ok(()),
    }
}

fn nearest(unknown: &str, properties: &Map<String, Value>) -> String {
    let unknown: String = unknown.chars().take(60).flat_map(char::to_lowercase).collect();
    let likeness = |name: &&str| strsim::normalized_damerau_levenshtein(&unknown, name);
    let names = || properties.keys().map(String::as_str);
    match names().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(name) => format!("did you mean `{name}`? It takes {}", names().collect::<Vec<_>>().join(", ")),
        None => "leave it out".to_owned(),
    }
}
