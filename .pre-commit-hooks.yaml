- id: derivant-check
  name: derivant check
  description: Check the equations in LaTeX and Markdown files.
  entry: derivant check
  language: python
  files: (?i)\.(tex|md|markdown|rmd|qmd|mdx)$
  require_serial: true
