"""The protocol and the client of the daemon's socket."""
