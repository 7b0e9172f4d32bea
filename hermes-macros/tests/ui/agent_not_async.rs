use hermes::agent;

struct Clerk;

#[agent]
impl Clerk {
    fn process(&self) {}
}

fn main() {
    let _ = Clerk::PROCESS;
}
