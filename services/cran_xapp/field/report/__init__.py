"""The savings report: one offline page, and its tables as CSV."""
