"""Tables, examples and labels: what users bring, and how results go back."""
