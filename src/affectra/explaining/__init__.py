"""Why a model said what it said, by leaving out one part of its input at a time. No torch here."""
