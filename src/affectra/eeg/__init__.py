"""Reading EEG, and the front ends for signals and their features. No torch here."""
