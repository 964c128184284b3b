"""The book over HTTP: REST, JSON-RPC, an event stream and metrics."""
