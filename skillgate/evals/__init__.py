"""Cases, and the files that hold them."""
