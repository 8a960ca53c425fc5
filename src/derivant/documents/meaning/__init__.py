"""What the document has said of its symbols, and the trees that its formulas then stand for."""
