"""The running twin: site, schedule, stored results and supervision."""
