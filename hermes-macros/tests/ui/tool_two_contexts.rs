use hermes::{Context, tool};

#[tool]
async fn shout(_a: &Context, text: String, _b: &Context) -> String {
    text
}

fn main() {}
