"""The sections of the pages, one module for each. `reporting.pages` puts them in order."""
