//! Words a notice for each chat service. A user's text goes only where the service reads no markup.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::journal::{Notice, Occasion, brief};

/// What `encodeURIComponent` leaves alone, less what a chat service could read as markup.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const LINK_TEXT: &str = "Open in the dashboard";
/// Slack takes 3,000 characters in a section, and one may be escaped as five.
const SLACK_SECTION: usize = 600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    #[default]
    Json,
    Slack,
    #[serde(alias = "lark")]
    Feishu,
}

impl Format {
    pub fn body(self, notice: &Notice, dashboard: Option<&Url>) -> Value {
        let (title, text, link) = (title(notice.event), text(notice), dashboard.map(|base| link(base, notice)));
        match self {
            Self::Json => {
                let mut body = json!(notice);
                (body["title"], body["link"]) = (title.into(), link.into());
                body
            }
            Self::Slack => slack(title, &text, link),
            Self::Feishu => feishu(title, &text, link),
        }
    }
}

fn title(occasion: Occasion) -> &'static str {
    match occasion {
        Occasion::Approval => "hermes: approval needed",
        Occasion::InDoubt => "hermes: a call was cut off, and may have taken effect",
        Occasion::Diverged => "hermes: a call differs from one that took effect",
        Occasion::Unrecorded => "hermes: a replay asks before it takes effect",
        Occasion::Missing => "hermes: a run needs something that is missing",
        Occasion::Failed => "hermes: a run failed",
        Occasion::Timeout => "hermes: a run timed out",
        Occasion::Overdue => "hermes: a run is overdue",
    }
}

/// One fact a line. No value can add a line of its own.
fn text(notice: &Notice) -> String {
    let facts = [
        ("Run", Some(format!("{} ({})", notice.request_id, brief(&notice.recipient)))),
        ("Tenant", notice.tenant.as_ref().map(brief)),
        ("Call", notice.call.as_ref().map(brief)),
        (if notice.wait_id.is_some() { "Content" } else { "Error" }, notice.detail.clone()),
        ("Answer by", notice.until.map(|until| until.to_string())),
        ("Wait", notice.wait_id.as_ref().map(|id| id.to_string())),
        ("Message", Some(notice.id.to_string())),
    ];
    let line = |(name, value): (_, Option<String>)| Some(format!("{name}: {}", value?.replace(char::is_control, " ")));
    facts.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

fn link(base: &Url, notice: &Notice) -> String {
    let (page, id) = notice.wait_id.as_ref().map_or(("runs", &notice.request_id), |wait| ("inbox", wait));
    format!("{}/#/{page}/{}", base.as_str().trim_end_matches('/'), utf8_percent_encode(id, RESERVED))
}

fn slack(title: &str, text: &str, link: Option<String>) -> Value {
    let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let plain = |text: &str| json!({ "type": "plain_text", "text": escape(text), "emoji": false });
    let mut blocks = vec![json!({ "type": "header", "text": plain(title) })];
    let mut sections = vec![String::new()];
    for line in text.lines() {
        match sections.last_mut() {
            Some(open) if open.chars().count() + line.chars().count() < SLACK_SECTION => *open += &format!("{line}\n"),
            _ => sections.push(format!("{line}\n")),
        }
    }
    let sections = sections.iter().map(|section| section.trim_end()).filter(|section| !section.is_empty());
    blocks.extend(sections.map(|section| json!({ "type": "section", "text": plain(section) })));
    let link = link.map(|link| json!({ "type": "mrkdwn", "text": format!("<{}|{LINK_TEXT}>", escape(&link)) }));
    blocks.extend(link.map(|link| json!({ "type": "section", "text": link })));
    json!({ "text": title, "blocks": blocks })
}

/// A card, because a message of type `text` reads `<at>` as a mention.
fn feishu(title: &str, text: &str, link: Option<String>) -> Value {
    let plain = |text: &str| json!({ "tag": "plain_text", "content": text });
    let button = link.map(|url| json!({ "tag": "button", "text": plain(LINK_TEXT), "type": "primary", "url": url }));
    let mut elements = vec![json!({ "tag": "div", "text": plain(text) })];
    elements.extend(button.map(|button| json!({ "tag": "action", "actions": [button] })));
    json!({ "msg_type": "interactive", "card": { "header": { "title": plain(title) }, "elements": elements } })
}
