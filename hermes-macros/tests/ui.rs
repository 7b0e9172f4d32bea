//! One file for each likely mistake, beside the error that it gets.

#[test]
fn each_mistake_is_reported_at_the_users_own_token() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
