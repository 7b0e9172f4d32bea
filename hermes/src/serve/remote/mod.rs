//! Serves local recipients to other processes.
