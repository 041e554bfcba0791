"""Live state: catching up with writes, and turning rankings into pages."""
