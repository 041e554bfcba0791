"""Blog and tag recommendations for blogging sites."""
