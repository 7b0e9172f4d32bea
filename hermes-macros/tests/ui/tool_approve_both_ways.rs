use hermes::tool;

#[tool(approve, approve_when = |_| true)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
