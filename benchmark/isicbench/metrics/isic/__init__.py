"""The ISIC metrics. Their unit is an image with all its items."""
