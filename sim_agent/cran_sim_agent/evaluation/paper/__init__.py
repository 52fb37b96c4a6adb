"""The evaluation of the paper's section 6."""
