//! `hermes.yaml`.
