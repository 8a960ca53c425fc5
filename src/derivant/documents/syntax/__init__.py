"""From files to tokens, brackets and statements. Nothing here depends on what a symbol means."""
