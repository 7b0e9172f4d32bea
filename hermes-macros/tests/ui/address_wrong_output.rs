use hermes::{Context, Result, agent};

struct Clerk;

#[agent]
impl Clerk {
    async fn process(&self) -> String {
        String::new()
    }
}

async fn calls_it(ctx: &Context) -> Result<u8> {
    ctx.call(Clerk::PROCESS, ()).await
}

fn main() {}
