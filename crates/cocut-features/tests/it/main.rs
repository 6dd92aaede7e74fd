//! Tests of the public interface.

mod cache;
mod download;
mod environment;
mod mock_server;
mod reference;
