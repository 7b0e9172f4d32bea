use hermes::agent;

struct Clerk;

#[agent]
impl Default for Clerk {
    fn default() -> Self {
        Self
    }
}

fn main() {}
