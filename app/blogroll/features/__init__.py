"""Text, pictures, attributes and activity as vectors."""
