"""The public data sets behind the released weights: where each lies, and how it is converted."""
