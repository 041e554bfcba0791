"""The database, import and export, and the model store."""
