use hermes::prelude::*;

#[agent(model = "default", input = u32)]
struct Writer;

fn main() {
    let runtime = Runtime::builder().agent(Writer).in_memory().unwrap();
    _ = runtime.run_once(Writer, "seven");
}
