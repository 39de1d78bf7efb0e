"""Joins the portal and the console into one site: their addresses, sockets and demo page."""
