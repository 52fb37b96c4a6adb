"""The simulator agent: it drives an xApp over HTTP and reports what happened."""
