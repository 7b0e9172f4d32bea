use hermes::tool;

#[tool(cached)]
async fn shout(text: String) -> String {
    text
}

fn main() {}
