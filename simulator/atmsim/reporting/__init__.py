"""The report: one offline page about a folder of results, and its figures."""
