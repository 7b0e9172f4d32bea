use hermes::tool;

#[tool(timeout)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
