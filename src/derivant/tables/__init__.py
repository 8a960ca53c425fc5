"""Columns of numbers from a CSV file, for every command that takes one."""
