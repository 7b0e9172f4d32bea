//! A store that fails on demand, and the suite that every store passes.
