use hermes::{Context, Result, ToolRegistry, tool};

#[tool]
async fn shout(text: &str) -> String {
    text.to_uppercase()
}

async fn uses_it(ctx: &Context) -> Result<String> {
    shout("a").await;
    ctx.call(Shout, ShoutArgs { text: "a" }).await
}

fn main() {
    ToolRegistry::new().register(Shout).unwrap();
}
