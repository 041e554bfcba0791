"""The dashboard and the web components: pages for people, on top of what the API serves."""
