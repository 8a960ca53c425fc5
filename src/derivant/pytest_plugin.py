"""Collect the equations of LaTeX and Markdown files as tests."""
