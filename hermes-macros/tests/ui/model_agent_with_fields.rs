use hermes::prelude::*;

#[agent(model = "default")]
struct Writer {
    style: String,
}

fn main() {
}
