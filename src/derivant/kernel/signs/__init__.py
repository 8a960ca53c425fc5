"""What can be read from a formula as it is written: signs, definiteness, and standard inequalities."""
