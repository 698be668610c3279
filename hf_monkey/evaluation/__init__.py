"""Whether one model writes better than another: metrics, the temperature sweep, reports and plots."""
