"""A1-P v2: the policy types, what they ask of a site, where they are kept, and the routes."""
