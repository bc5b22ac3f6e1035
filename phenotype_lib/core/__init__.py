"""What every layer uses: errors, hashes, codes, the small-cell gate and privacy settings."""
