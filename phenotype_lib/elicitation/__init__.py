"""Small cohorts: an expert's answers become the priors of a Bayesian linear model."""
