"""Reading and front ends for text. No torch here."""
