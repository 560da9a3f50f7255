//! Every integration test, in one binary. They drive the real `graphban` over HTTP, on real Postgres and Redis.

mod support;
