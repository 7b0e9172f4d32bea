use hermes::prelude::*;

#[agent(model = "default", max_step = 4)]
struct Writer;

fn main() {
    Runtime::builder().agent(Writer).flow(Flow::new("write").then(Writer)).in_memory().unwrap();
}
