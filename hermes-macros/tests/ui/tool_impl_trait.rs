use hermes::tool;

#[tool]
async fn shout(text: impl ToString) -> String {
    text.to_string()
}

fn main() {}
