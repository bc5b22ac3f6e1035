"""The web pages and the HTTP API. `server.serve` runs them."""
