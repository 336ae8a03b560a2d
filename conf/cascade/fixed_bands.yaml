adaptive_bands: false
