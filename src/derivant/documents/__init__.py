"""From .tex and .md files to checked links."""
