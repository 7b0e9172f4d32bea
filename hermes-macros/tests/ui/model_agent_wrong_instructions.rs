use hermes::prelude::*;

fn today() -> String {
    "Monday".into()
}

#[agent(model = "default", instructions = today)]
struct Writer;

fn main() {
    Runtime::builder().agent(Writer).flow(Flow::new("write").then(Writer)).in_memory().unwrap();
}
