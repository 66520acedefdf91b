"""The requests that the browser may make. A handler's signature is its message type."""
