"""The tag methods of Rendle and Schmidt-Thieme (2010), and their experiments."""
