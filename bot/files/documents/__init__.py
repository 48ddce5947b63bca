"""Documents of each format, read into one outline of headings and paragraphs."""
