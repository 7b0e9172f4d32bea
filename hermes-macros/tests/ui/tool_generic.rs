use hermes::tool;

#[tool]
async fn shout<T: ToString>(text: T) -> String {
    text.to_string()
}

fn main() {}
