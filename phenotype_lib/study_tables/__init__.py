"""What a statistician is handed: Table 1, incidence rates and the analysis table."""
