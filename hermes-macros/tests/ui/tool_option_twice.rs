use hermes::tool;

#[tool(timeout = 5, timeout = "1m")]
async fn shout(text: String) -> String {
    text
}

fn main() {}
