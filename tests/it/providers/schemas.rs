//! Tool names, tool schemas and structured output.

use std::collections::{BTreeMap, HashSet};

use hermes::chat::*;
use hermes::model::Model;
use hermes::{ErrorKind, output_schema};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::server::{Reply, Server, after_restart, ask, stream, tool};

async fn sent_schema(schema: Value) -> hermes::Result<Value> {
    let server = Server::replying([Reply::text("ok")]).await;
    server.anthropic().chat(&ask("go").tools([ToolSpec::new("odd.tool", "", schema)]), None).await?;
    Ok(server.last_body()["tools"][0]["input_schema"].take())
}

/// The formats that OpenAI and Anthropic are sent.
async fn sent_formats(schema: Value) -> (Value, Value) {
    let server = Server::replying([Reply::text("{}")]).await;
    for model in server.both() {
        model.chat(&ask("go").output_schema(schema.clone()), None).await.unwrap();
        assert!(server.last_body().to_string().contains("fitting this JSON Schema"));
    }
    let requests = server.requests();
    (requests[0].body["response_format"]["json_schema"].clone(), requests[1].body["output_config"]["format"].clone())
}

#[tokio::test]
async fn tool_names_are_sent_distinct_and_fitting_and_are_mapped_back() {
    let long = "n".repeat(90);
    let names = ["files.read", "files_read", "files read", &long, &format!("{long}2"), "茶", "水"];
    let server = Server::answering(|request| {
        let calls = request.body["tools"].as_array().unwrap().iter().map(|it| json!({ "function": it["function"] }));
        Reply::completion(json!({ "tool_calls": calls.collect::<Value>() }), "tool_calls")
    })
    .await;

    let response = server.openai().chat(&ask("go").tools(names.map(tool)), None).await.unwrap();
    assert_eq!(response.tool_calls().iter().map(|call| &*call.name).collect::<Vec<_>>(), names);

    let next = after_restart(&response).tools(names.map(tool)).tool_choice(ToolChoice::Tool("files.read".into()));
    server.openai().chat(&next, None).await.unwrap();
    let body = server.last_body();
    let names_in = |list: &Value| -> Vec<String> {
        list.as_array().unwrap().iter().map(|it| it["function"]["name"].as_str().unwrap().into()).collect()
    };
    let sent = names_in(&body["tools"]);
    let fits = |name: &String| {
        (1..=64).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
    };
    assert!(sent.iter().all(fits) && HashSet::<&String>::from_iter(&sent).len() == names.len(), "{sent:?}");
    assert_eq!(sent[1], "files_read");
    assert_eq!(names_in(&body["messages"][1]["tool_calls"]), sent);
    assert_eq!(body["tool_choice"]["function"]["name"], sent[0]);
}

#[tokio::test]
async fn references_are_inlined_and_data_is_left_alone() {
    let schema = json!({
        "$ref": "#/definitions/Order",
        "definitions": { "Order": { "type": "object", "properties": {
            "first": { "$ref": "#/$defs/Item%3CT%3E", "description": "The first." },
            "rest": { "type": "array", "items": { "$ref": "#/$defs/Item%3CT%3E" } },
            "$ref": { "default": { "$ref": "nowhere" } },
        } } },
        "$defs": { "Item<T>": { "type": "string", "description": "An item." } },
    });
    let expected = json!({ "type": "object", "properties": {
        "first": { "type": "string", "description": "The first." },
        "rest": { "type": "array", "items": { "type": "string", "description": "An item." } },
        "$ref": { "default": { "$ref": "nowhere" } },
    } });
    assert_eq!(sent_schema(schema).await.unwrap(), expected);
}

#[tokio::test]
async fn a_recursive_schema_keeps_a_reference_that_resolves() {
    let node = |reference| json!({ "type": "object", "properties": { "next": { "$ref": reference } } });
    for schema in [node("#"), json!({ "$ref": "#/$defs/Node", "$defs": { "Node": node("#/$defs/Node") } })] {
        let sent = sent_schema(schema).await.unwrap();
        let reference = sent["properties"]["next"]["$ref"].as_str().unwrap();
        assert_eq!(sent.pointer(&reference[1..]).unwrap()["properties"]["next"]["$ref"], reference);
    }
}

#[tokio::test]
async fn references_that_double_at_each_level_are_not_expanded() {
    let level = |n: u32| {
        let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
        (
            n.to_string(),
            if n < 60 { json!({ "type": "object", "properties": { "a": next, "b": next } }) } else { json!({}) },
        )
    };
    let schema = json!({ "$ref": "#/$defs/0", "$defs": (0..=60).map(level).collect::<Map<_, _>>() });
    let sent = sent_schema(schema.clone()).await.unwrap();
    assert_eq!(sent["$defs"].as_object().unwrap().len(), 60);
    assert!(sent.to_string().len() < 2 * schema.to_string().len());
}

#[tokio::test]
async fn choices_at_the_top_of_a_tools_schema_become_properties_and_words() {
    let branch = |name: &str| json!({ "properties": { name: { "type": "string" } }, "required": [name] });
    let sent = sent_schema(json!({ "oneOf": [branch("id"), branch("path")] })).await.unwrap();
    assert_eq!(sent.as_object().unwrap().len(), 3, "{sent}");
    assert!(sent["properties"]["id"].is_object() && sent["properties"]["path"].is_object());
    assert!(sent["description"].as_str().unwrap().contains("oneOf"));
}

#[tokio::test]
async fn a_tool_that_cannot_be_sent_is_named() {
    let schemas = [
        json!({ "properties": { "a": { "$ref": "#/$defs/Missing" } } }),
        json!({ "properties": { "a": { "$ref": "other.json" } } }),
        json!({ "$ref": "#/$defs/A", "$defs": { "A": { "$ref": "#/$defs/A" } } }),
        json!({ "type": "array" }),
        json!({ "description": "a".repeat(2 << 20) }),
    ];
    for schema in schemas {
        let error = sent_schema(schema).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.message().contains("`odd.tool`"), "{error}");
    }
}

#[tokio::test]
async fn strict_mode_is_used_where_the_schema_allows() {
    #[derive(Serialize, JsonSchema)]
    struct Order {
        cups: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }

    let (openai, anthropic) = sent_formats(output_schema::<Order>()).await;

    let closed = |cups, required| {
        let properties = json!({ "cups": cups, "note": { "type": ["string", "null"] } });
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    assert_eq!(openai["strict"], true);
    assert_eq!(openai["schema"], closed(json!({ "type": "integer", "minimum": 0 }), json!(["cups", "note"])));
    assert_eq!(anthropic["schema"], closed(json!({ "type": "integer" }), json!(["cups"])));
}

#[tokio::test]
async fn strict_mode_is_not_used_where_it_would_forbid_good_answers() {
    for schema in [output_schema::<BTreeMap<String, u32>>(), output_schema::<Vec<Value>>()] {
        let (openai, anthropic) = sent_formats(schema).await;
        assert_eq!((&openai["strict"], anthropic), (&json!(false), Value::Null));
    }
    let optional = json!({ "type": "object", "properties": { "cups": { "type": "integer" } } });
    assert_eq!(sent_formats(optional).await.0["strict"], false);
}

#[tokio::test]
async fn an_output_that_is_no_object_is_wrapped_and_unwrapped() {
    let schema = output_schema::<Vec<String>>();
    assert_eq!(sent_formats(schema.clone()).await.0["schema"]["properties"]["value"], schema);
    for text in [r#"{"value":["茶"]}"#, "```json\n{\"value\": [\"茶\"]}\n```", r#"["茶"]"#] {
        let server = Server::replying([Reply::text(text)]).await;
        for model in server.both() {
            let (response, seen) = stream(&*model, &ask("go").output_schema(schema.clone())).await.unwrap();
            assert_eq!((response.text(), &*seen.text.concat()), (r#"["茶"]"#, r#"["茶"]"#));
        }
    }
}

#[tokio::test]
async fn a_schema_is_not_enforced_where_it_would_stop_tool_calls_or_is_refused() {
    let refusal = Reply::error(400, "This response_format type is unavailable now");
    let server = Server::replying([Reply::text("{}"), refusal, Reply::text("{}")]).await;
    let request = ask("go").tools([tool("a")]).output_schema(json!({ "type": "object" }));

    server.openai().chat(&request, None).await.unwrap();
    server.openai().chat(&request.tool_choice(ToolChoice::None), None).await.unwrap();

    let enforced: Vec<_> = server.requests().iter().map(|it| it.body.get("response_format").is_some()).collect();
    assert_eq!(enforced, [false, true, false]);
}
