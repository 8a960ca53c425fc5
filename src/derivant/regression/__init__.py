"""The derived results of the linear model, evaluated on data."""
