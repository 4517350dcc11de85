"""Reading video, and its front end. No torch here."""
