"""The network model: sites, channel, the KPI kernel, score and SLA."""
