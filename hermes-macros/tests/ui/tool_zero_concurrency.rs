use hermes::tool;

#[tool(concurrency = 0)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
