"""Single calls and small jobs, timed on Tenon and on each peer that can do them."""
