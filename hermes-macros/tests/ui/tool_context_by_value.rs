use hermes::{Context, tool};

#[tool]
async fn shout(text: String, _ctx: Context) -> String {
    text
}

fn main() {}
