"""A made-up community, for trying the service and for tests."""
