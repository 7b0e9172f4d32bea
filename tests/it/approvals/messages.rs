//! The notifier's settings and formats.

use hermes::Notifier;

use super::webhook::*;
use crate::runtime::support::*;

const MARKUP: &str = "<!channel> <at user_id='all'></at> *bold* & :smile:";

async fn message(format: &str, content: &str) -> Value {
    let mut hook = Webhook::start(&[]).await;
    let settings =
        json!({ "url": hook.url, "format": format, "dashboard": "http://ops.example", "overdue_after": "2h" });
    let runtime = application(serde_json::from_value(settings).unwrap()).in_memory().unwrap();
    runtime.run_once("asker", content).id("<@U1>\nrun").await.unwrap_err();
    hook.next().await
}

#[tokio::test]
async fn slack_gets_a_users_text_as_escaped_plain_text() {
    let message = message("slack", MARKUP).await;
    let (text, link) = (&message["blocks"][1]["text"], message["blocks"][2]["text"]["text"].as_str().unwrap());

    assert_eq!((&text["type"], &text["emoji"]), (&json!("plain_text"), &json!(false)));
    let text = text["text"].as_str().unwrap();
    assert!(text.starts_with("Run: &lt;@U1&gt; run (asker)\n") && !text.contains('<'), "{text}");
    assert!(text.contains("&lt;!channel&gt;") && text.contains("*bold* &amp; :smile:"), "{text}");
    assert!(link.starts_with("<http://ops.example/#/inbox/%3C%40U1%3E%0Arun%23"), "{link}");
    assert_eq!(message["text"], "hermes: approval needed");
}

#[tokio::test]
async fn feishu_gets_a_users_text_in_a_cards_plain_text() {
    let message = message("feishu", MARKUP).await;
    let elements = &message["card"]["elements"];

    assert_eq!((&message["msg_type"], &elements[0]["text"]["tag"]), (&json!("interactive"), &json!("plain_text")));
    assert!(elements[0]["text"]["content"].as_str().unwrap().contains(MARKUP));
    assert!(elements[1]["actions"][0]["url"].as_str().unwrap().starts_with("http://ops.example/#/inbox/"));
}

#[tokio::test]
async fn long_content_is_cut_to_what_the_services_take() {
    let slack = message("slack", &"&".repeat(100_000)).await;
    let lengths = slack["blocks"].as_array().unwrap().iter().map(|block| block["text"]["text"].as_str().unwrap().len());
    assert!((2_000..=3_000).contains(&lengths.max().unwrap()));

    let feishu = message("feishu", &"茶".repeat(100_000)).await.to_string();
    assert!(feishu.len() < 20_000 && feishu.contains("茶…"));
}

#[test]
fn a_bad_url_stops_the_build_and_is_not_repeated() {
    let error =
        Runtime::builder().notifier(Notifier::slack(format!("hooks.example/{SECRET}"))).in_memory().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert!(error.message().contains("`url` must be an address") && !error.to_string().contains(SECRET), "{error}");
}
