//! Schemas that every client accepts, and arguments as clients really send them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// Free text, in which the word `null` is the word.
const PROSE: [&str; 9] = ["text", "paste", "command", "query", "wait_for", "for", "waitFor", "grep", "regex"];

/// The schema of `T` with one `type` to a property and no `$ref`, `$schema`, `format` or boolean schema.
pub fn of<T: JsonSchema>() -> Object {
    let generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let Value::Object(mut schema) = generator.into_root_schema_for::<T>().to_value() else {
        return Object::new();
    };
    flatten(&mut schema);
    schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| Object::new().into());
    schema
}

fn flatten(schema: &mut Object) {
    for keyword in ["anyOf", "allOf", "oneOf"] {
        let Some(Value::Array(choices)) = schema.shift_remove(keyword) else { continue };
        let constants: Vec<Value> =
            choices.iter().filter_map(|choice| choice.get("const").cloned()).collect();
        if let Some(Value::Object(choice)) = choices.into_iter().find(|choice| choice["type"] != "null") {
            for (key, value) in choice {
                schema.entry(key).or_insert(value);
            }
        }
        if schema.shift_remove("const").is_some() {
            schema.insert("enum".into(), constants.into());
        }
    }
    for keyword in ["$schema", "title", "format", "default", "minimum", "maximum"] {
        schema.shift_remove(keyword);
    }

    schema.retain(|_, value| !value.is_boolean());
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types.iter().find(|kind| *kind != "null").cloned().unwrap_or_default();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }

    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("items" | "additionalProperties", Value::Object(inner)) => flatten(inner),
            ("properties", Value::Object(properties)) => {
                properties.values_mut().filter_map(Value::as_object_mut).for_each(flatten)
            }
            _ => {}
        }
    }
}

/// Gives each argument its declared type where that is unambiguous, and drops those that mean "absent".
pub fn coerce(arguments: &mut Object, schema: &Object) {
    let required = |name: &str| {
        schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.iter().any(|known| known == name))
    };

    arguments.retain(|name, value| {
        let Some(property) =
            schema.get("properties").and_then(|properties| properties.get(name)?.as_object())
        else {
            // An entry of a map may well be empty.
            if let Some(entry) = schema.get("additionalProperties").and_then(Value::as_object) {
                convert(value, entry);
                return !value.is_null();
            }
            return !is_empty(value);
        };

        let text = property.get("type").is_some_and(|kind| kind == "string");
        if *value == "null" && !(text && (required(name) || PROSE.contains(&name.as_str()))) {
            return false;
        }
        if !is_empty(value) {
            convert(value, property);
        }
        !is_empty(value) || (required(name) && !value.is_null() && (text || !value.is_string()))
    });
}

fn is_empty(value: &Value) -> bool {
    value.is_null()
        || *value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Object::is_empty)
}

fn convert(value: &mut Value, schema: &Object) {
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match (schema.get("type").and_then(Value::as_str).unwrap_or_default(), &mut *value) {
        ("string", Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
        ("string", Value::Array(items)) if matches!(items[..], [Value::String(_)]) => {
            *value = items[0].take()
        }
        ("boolean", Value::String(text)) => {
            *value =
                text.trim().to_lowercase().parse::<bool>().map_or_else(|_| text.clone().into(), Value::Bool)
        }
        ("integer" | "number", Value::String(_)) if parsed.as_ref().is_some_and(Value::is_number) => {
            *value = parsed.unwrap_or_default();
            convert(value, schema);
        }
        ("integer", Value::Number(number)) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0) {
                *value = (whole as i64).into();
            }
        }
        ("array", Value::String(_)) => {
            *value = parsed.filter(Value::is_array).unwrap_or_else(|| vec![value.take()].into());
            convert(value, schema);
        }
        ("array", Value::Array(items)) => {
            let schema = schema.get("items").and_then(Value::as_object);
            for (item, schema) in items.iter_mut().zip(schema.into_iter().cycle()) {
                convert(item, schema);
            }
        }
        ("object", Value::String(_)) if parsed.as_ref().is_some_and(Value::is_object) => {
            *value = parsed.unwrap_or_default();
            convert(value, schema);
        }
        ("object", Value::Object(fields)) => coerce(fields, schema),
        _ => {}
    }
}
