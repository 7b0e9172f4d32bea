use hermes::prelude::*;

struct Writer;

#[agent(model = "default")]
impl Writer {
    async fn process(&self) {}
}

fn main() {
}
