"""Which tags a post should get."""
