"""Which blogs a user should follow."""
