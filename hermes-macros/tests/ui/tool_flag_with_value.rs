use hermes::tool;

#[tool(idempotent = "yes")]
async fn shout(text: String) -> String {
    text
}

fn main() {}
