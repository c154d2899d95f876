"""The console in the browser: an entrance that reads a request, calls `commands/`, and fills a template."""
