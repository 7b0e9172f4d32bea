//! A server of the oldest revision, written without a library so that it can misbehave.

use std::io::stdin;
use std::{env, process, thread};

use hermes::prelude::*;

pub fn serve(faults: &[&str]) -> Result<()> {
    let has = |fault| faults.contains(&fault);
    if has("noisy") {
        print!("ready\n\n\u{feff}");
    }
    let (mut hanging, mut cancelled) = (Vec::new(), Vec::new());
    for line in stdin().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        let (id, params) = (&message["id"], &message["params"]);
        let result = match (message["method"].as_str().unwrap_or_default(), params["name"].as_str()) {
            ("initialize", _) => json!({
                "protocolVersion": "2024-11-05",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "faulty", "version": "1" },
            }),
            ("tools/list", _) => page(params["cursor"].as_str(), faults),
            ("notifications/cancelled", _) => {
                cancelled.push(params["requestId"].clone());
                continue;
            }
            ("tools/call", Some("hang")) => {
                hanging.push(id.clone());
                continue;
            }
            ("tools/call", Some("state")) => {
                let variables: Value = env::vars().collect();
                let state =
                    json!({ "pid": process::id(), "env": variables, "hanging": hanging, "cancelled": cancelled });
                json!({ "content": [], "structuredContent": state })
            }
            ("tools/call", Some(name)) => call(name, &params["arguments"]),
            _ if id.is_null() => continue,
            _ if has("lenient") => json!({}),
            _ if has("fragile") => process::exit(1),
            _ => {
                println!(
                    "{}",
                    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "unknown" } })
                );
                continue;
            }
        };
        println!("{}", json!({ "jsonrpc": "2.0", "id": id, "result": result }));
        if has("noisy") {
            println!("answered");
        }
    }
    while has("stubborn") {
        thread::park();
    }
    Ok(())
}

fn page(cursor: Option<&str>, faults: &[&str]) -> Value {
    let tool = |name: &str, hints| json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": hints });
    let tools = match cursor {
        None => vec![tool("state", json!({ "readOnlyHint": true })), tool("hang", json!({ "idempotentHint": true }))],
        Some(_) => ["reply", "tea", "exit", "two words"].map(|name| tool(name, json!({}))).into(),
    };
    let next = match cursor {
        _ if faults.contains(&"endless") => Some(Id::generate().to_string()),
        Some(_) if !faults.contains(&"circular") => None,
        _ => Some("2".into()),
    };
    json!({ "tools": tools, "nextCursor": next })
}

fn call(name: &str, arguments: &Value) -> Value {
    let text = |text: &str| json!({ "content": [{ "type": "text", "text": text }] });
    match name {
        "reply" => arguments.clone(),
        "tea" => text(&"茶".repeat(5000)),
        "exit" => {
            eprintln!("the kettle broke, with the key {}", env::var("KEY").unwrap_or_default());
            process::exit(7)
        }
        other => text(other),
    }
}
