"""Staff pages that draw on several apps: the lists, the chart, meetings and the audit trail."""
