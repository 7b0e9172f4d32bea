use hermes::{Content, ErrorKind, FnTool, Result, ToolCard};
use serde_json::{Value, json};

use super::registry_of;

fn echo(schema: Value) -> Result<FnTool> {
    FnTool::new(ToolCard::new("echo", "Gives its arguments back.", schema), |arguments, _| async { Ok(arguments) })
}

async fn call(schema: &Value, arguments: Value) -> Result<Content> {
    registry_of(echo(schema.clone())?).call("echo", arguments).await
}

fn weather() -> Value {
    json!({
        "type": "object",
        "properties": {
            "city": { "type": "string" },
            "days": { "type": "array", "items": { "type": "integer", "minimum": 1 } },
        },
        "required": ["city"],
    })
}

#[tokio::test]
async fn a_closure_is_given_only_arguments_that_fit() {
    assert_eq!(call(&weather(), json!({ "city": "Oslo" })).await.unwrap(), json!({ "city": "Oslo" }));

    for (arguments, problem) in [
        (json!({ "cty": "Oslo" }), "there is no argument `cty`; the nearest is `city`"),
        (Value::Null, "the argument `city` is missing"),
        (json!({ "city": 7 }), "the argument `city` does not fit: 7 is not of type \"string\""),
        (json!({ "city": "", "days": [1, 0] }), "the argument `days[1]` does not fit: 0 is less than the minimum of 1"),
        (json!("Oslo"), "arguments are an object of names and values, not a string"),
    ] {
        let error = call(&weather(), arguments).await.unwrap_err();
        let allowed = "The arguments are `city` (string), `days` (array of integer, optional)";
        assert_eq!((error.kind(), error.message()), (ErrorKind::BadInput, &*format!("{problem}. {allowed}")));
    }
}

#[tokio::test]
async fn an_undeclared_argument_passes_only_where_the_schema_says_so() {
    let open = json!({ "additionalProperties": { "type": "integer" } });

    assert_eq!(call(&open, json!({ "n": 1 })).await.unwrap(), json!({ "n": 1 }));
    assert_eq!(call(&open, json!({ "n": "1" })).await.unwrap_err().kind(), ErrorKind::BadInput);
    assert_eq!(call(&json!({}), Value::Null).await.unwrap(), json!({}));
    assert_eq!(
        call(&json!({}), json!({ "n": 1 })).await.unwrap_err().message(),
        "there is no argument `n`. The tool declares no arguments"
    );
}

#[tokio::test]
async fn arguments_declared_in_any_part_of_a_schema_count() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": { "base": { "properties": { "id": { "type": "integer" }, "next": { "$ref": "#" } } } },
        "allOf": [{ "$ref": "#/definitions/base" }],
        "anyOf": [{ "properties": { "path": { "type": "string" } } }],
        "patternProperties": { "^x-": true },
    });
    let arguments = json!({ "id": 1, "next": { "id": 2 }, "path": "a", "x-trace": true });

    assert_eq!(call(&schema, arguments.clone()).await.unwrap(), arguments);
    let error = call(&schema, json!({ "pth": "a" })).await.unwrap_err();
    assert!(error.message().starts_with("there is no argument `pth`; the nearest is `path`"), "{error}");
}

#[test]
fn a_bad_schema_is_refused_at_registration() {
    let nowhere = json!({ "$ref": "#/$defs/absent" });

    for schema in [json!({ "type": "objct" }), json!({ "type": "string" }), json!(true), json!(7), nowhere] {
        let error = echo(schema).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.message().starts_with("cannot register `echo`: "), "{error}");
    }
}

#[test]
fn a_reference_outside_the_schema_is_not_followed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, weather().to_string()).unwrap();

    let error = echo(json!({ "$ref": format!("file://{}", file.path().display()) })).unwrap_err();

    assert_eq!(error.kind(), ErrorKind::Config);
}

#[tokio::test]
async fn a_closure_can_need_approval() {
    let tools = registry_of(echo(weather()).unwrap().approve_when(|arguments| arguments["city"] == "Oslo"));

    assert_eq!(tools.call("echo", json!({ "city": "Oslo" })).await.unwrap_err().kind(), ErrorKind::Refused);
    assert_eq!(tools.call("echo", json!({ "city": "Rome" })).await.unwrap()["city"], "Rome");
}
