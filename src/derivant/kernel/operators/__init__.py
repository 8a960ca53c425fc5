"""The normal form of each operator. Each rule first requires what makes it defined."""
