"""What users read: summaries, tables, figures and HTML reports."""
