use hermes::{Context, Result, tool};

#[tool]
async fn shout(text: String) -> String {
    text
}

async fn calls_it(ctx: &Context) -> Result<String> {
    ctx.call(Shout, 7_u8).await
}

fn main() {}
