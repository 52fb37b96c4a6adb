"""A model of the site, fitted to each request's telemetry, on which configurations are tried."""
