use hermes::tool;

fn is_long(text: &str) -> bool {
    text.len() > 100
}

#[tool(approve_when = is_long)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
