"""The default evaluation: what each policy would have saved, at what risk."""
