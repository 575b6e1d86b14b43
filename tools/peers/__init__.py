"""Times Tenon beside the libraries that people would use instead. Run it with `make bench-peers`."""
