"""One module per file format. Each reads blocks of records, and writes the kept ones back in the same format."""
