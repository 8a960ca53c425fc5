"""The ways to and from SymPy. No text is ever handed to SymPy's parser."""
