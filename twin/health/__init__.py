"""What the results mean over time: trends, alarms and fatigue."""
