//! Codecs and diallers for agents in other processes.
