"""What the dashboard shows, gathered from the stores and the estimators. Nothing here draws, or loads torch early."""
