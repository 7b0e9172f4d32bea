//! Agents in other processes, over real sockets on loopback.

mod http;
mod listener;
mod serving;
mod support;
