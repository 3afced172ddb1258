"""The local web page: an HTTP server over `faircut.service.project`, and its static front end."""
